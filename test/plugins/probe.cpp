// A plugin that uses every capability, and misbehaves on request. It talks to its test through files in the
// folder that its config names: it appends what it sees to `seen`, and reads its channel's messages from
// `inbox`.
#include <filesystem>
#include <fstream>
#include <thread>

#include <messages/plugin.hpp>

using namespace holdfast;

namespace {

class probe {
 public:
  explicit probe(plugin& self) : self_(self), folder_(self.config.at("folder").as_string().c_str()) {}

  bool has(std::string_view option) const { return self_.config.contains(option); }
  void note(const std::string& line) const { std::ofstream{folder_ / "seen", std::ios::app} << line + '\n'; }

  /// Notes the call, and does what `order` says for this place.
  void obey(const std::string& place, const std::string& order) const {
    note(place + ' ' + order);
    if (order == "throw in " + place) throw std::runtime_error("as ordered");
    if (order != "stall in " + place) return;
    while (!std::filesystem::exists(folder_ / "go")) std::this_thread::sleep_for(5ms);
  }

  void ask_and_await(const std::string& text, const reply<std::string>& respond) const {
    self_.gateway.send(submit_turn{.session = "asked", .text = text, .key = text},
                       [this, respond](const result<turn_accepted>& turn) {
                         if (!turn) return respond(std::unexpected{turn.error()});
                         self_.gateway.send(await_turn{turn->run}, [respond](const result<run_ended>& end) {
                           respond(end.transform([](const run_ended& ended) { return ended.text; }));
                         });
                       });
  }

  void serve(const channel_request& request) {
    if (const auto* start = std::get_if<start_channel>(&request)) {
      report_ = start->report;
      report_(link_changed{link_state::connected});
      poll();
    }
    if (std::holds_alternative<stop_receiving>(request)) report_ = nullptr;
    if (const auto* send = std::get_if<send_chunk>(&request)) {
      obey("send", send->chunk.body);
      send->respond(send_verdict{send_result::sent, send->chunk.key});
    }
  }

 private:
  /// Serves the whole inbox again in each life, as a provider that lost an acknowledgement would.
  void poll() {
    if (!report_) return;
    std::ifstream inbox{folder_ / "inbox"};
    int number = 0;
    for (std::string line; std::getline(inbox, line) && !inbox.eof();) {
      if (++number <= served_) continue;
      const auto id = std::to_string(++served_);
      report_(message_arrived{
          inbound_message{.id = id, .conversation = "7", .message_id = id, .sender = "7", .text = line},
          reply<intake>{[this, id](const result<intake>& taken) {
            if (taken) note(fmt::format("intake {} {}", id, name_of(*taken)));
          }}});
    }
    self_.gateway.send(wait_for{10ms}, [this](const result<done>&) { poll(); });
  }

  plugin& self_;
  std::filesystem::path folder_;
  sink<channel_report> report_;
  int served_{};
};

std::string order_in(const call_row& call) {
  const auto* order = call.arguments.as_object().if_contains("order");
  return order ? order->as_string().c_str() : "";
}

void add_tools(plugin& self, const std::shared_ptr<probe>& state) {
  const auto run = [state](const tool_use& use) {
    state->obey("tool", order_in(use.call));
    return std::string{use.look_first ? "looked" : "ran"};
  };
  self.tools.push_back({.name = "fire", .timeout = self.timeout, .run = run});
  self.tools.push_back(
      {.name = "look", .effect = effect_class::replay_safe, .timeout = self.timeout, .run = run});
  self.tools.push_back(
      {.name = "check", .effect = effect_class::checkable, .timeout = self.timeout, .run = run});
  self.tools.push_back({.name = "ask",
                        .effect = effect_class::keyed,
                        .run = [state](const tool_use& use, const reply<std::string>& respond) {
                          state->ask_and_await(order_in(use.call), respond);
                        }});
  if (state->has("shadow")) self.tools.push_back({.name = "read", .run = run});
}

void add_hooks(plugin& self, const std::shared_ptr<probe>& state) {
  if (state->has("replyHook"))
    self.before_agent_reply = [state](const incoming_turn& turn) {
      state->obey("hook", turn.text);
      return reply_verdict{.handled = turn.text == "hush"};
    };
  if (!state->has("toolHooks")) return;
  self.before_tool_call = [state](const pending_tool_call& pending) {
    state->obey("guard", order_in(pending.call));
    return tool_verdict{};
  };
  self.after_tool_call = [state](const finished_tool_call& finished) {
    state->obey("review", order_in(finished.call));
    return finished.outcome;
  };
}

void set_up(plugin& self) {
  const auto state = std::make_shared<probe>(self);
  if (state->has("broken")) throw std::runtime_error("it is broken");
  self.timeout = state->has("timeoutMs") ? duration{self.config.at("timeoutMs").as_int64()} : 10min;
  add_tools(self, state);
  add_hooks(self, state);
  self.service = {[state] { state->note("service started"); }, [state] { state->note("service stopped"); }};
  self.subscribe<run_ended>([state](const run_ended& end) { state->note("ended " + end.text); });
  self.channel = {{.dialect = text_dialect::plain},
                  [state](const channel_request& request) { state->serve(request); }};
  self.owner = {"agent:main:owned-", [state](const interrupted_turn& cut) {
                  state->note("owner " + cut.turn.session.value);
                  return cut.turn.session.value.ends_with("resume") ? owner_choice::resume
                                                                    : owner_choice::silence;
                }};
  self.providers.push_back(
      {.name = "parrot", .answer = [state](const model_question& question) -> result<model_answer> {
         const auto text = text_of(question.context.back()->blocks);
         if (text == "refuse") return failure(error_code::invalid, "no");
         state->obey("provider", text);
         question.progress(question.model);
         return model_answer{
             {text_block{fmt::format("{} heard {} after {}", question.model, text,
                                     question.system_prompt.empty() ? "nothing" : "a prompt")}}};
       }});
}

} // namespace

HOLDFAST_PLUGIN(set_up)
