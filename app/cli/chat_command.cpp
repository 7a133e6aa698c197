// `holdfast chat`. A message stays in the outbox until its run has ended, and is sent again after every
// reconnection; its idempotency key keeps it from running twice.
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "app/cli/chat_screen.hpp"
#include "app/cli/conversation.hpp"
#include "app/cli/output.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration retry_pause = 250ms;
const std::vector<std::string> caps{"tool-events", "exec-approvals"};

volatile std::sig_atomic_t interrupted = 0;

std::optional<std::string_view> decision_in(std::string_view line) {
  const auto word = lowercase(line);
  if (word == "y" || word == "yes") return "allow-once";
  if (word == "a" || word == "always") return "allow-always";
  if (word == "n" || word == "no") return "deny";
  return std::nullopt;
}

class chat {
 public:
  explicit chat(invocation& call) : call_(call), gateway_(or_fail(call.connect(caps))) {
    const auto history = or_fail(gateway_->call(
        "chat.history",
        {{"sessionKey", call.text("session", "main")}, {"agentId", call.text("agent")}, {"limit", 10}}));
    session_ = text_at(history, "sessionKey");
    if (screen_.interactive()) {
      screen_.note(fmt::format("{} on {}/{}. /help lists commands, Ctrl-C stops an answer, Ctrl-D leaves",
                               session_, text_at(history, "sessionInfo.modelProvider"),
                               text_at(history, "sessionInfo.model")));
      print_history(history);
    }
    catch_up();
  }

  /// Returns whether every message was answered.
  bool run() {
    while (!leaving_ && (reading_ || !outbox_.empty())) {
      if (!gateway_) reconnect();
      if (gateway_) send_outbox();
      if (!approvals_.empty())
        screen_.prompt("Allow? [y]es, [a]lways, [n]o:");
      else if (outbox_.empty() && running_.empty() && reading_)
        screen_.prompt(">");
      if (gateway_) await_frame();
      read_input(gateway_ ? 0ms : retry_pause);
      if (interrupted) interrupt();
    }
    screen_.start_line();
    return !failed_ || screen_.interactive();
  }

 private:
  struct letter {
    std::string run;
    json::object params;
    /// On this connection.
    bool accepted{};
  };

  void reconnect() {
    auto attempt = call_.connect(caps);
    if (!attempt && attempt.error().code != error_code::invalid) return;
    gateway_ = or_fail(std::move(attempt));
    screen_.note("reconnected");
    for (auto& waiting : outbox_) waiting.accepted = false;
    catch_up();
  }

  /// Events are not kept for a client that is away.
  void catch_up() {
    const auto history = gateway_->call("chat.history", {{"sessionKey", session_}, {"limit", 1}});
    running_ = text_at(history.value_or(nullptr), "inFlightRun.runId");
    approvals_.clear();
    const auto pending = gateway_->call("exec.approval.list").value_or(nullptr);
    if (pending.is_array())
      for (const auto& approval : pending.get_array()) ask_approval(approval);
  }

  void send_outbox() {
    for (std::size_t index = 0; index < outbox_.size();) {
      auto& next = outbox_[index];
      const auto answer = next.accepted ? result<json::value>{} : gateway_->call("chat.send", next.params);
      if (!answer &&
          (answer.error().code == error_code::restarting || answer.error().code == error_code::unavailable)) {
        if (gateway_->connected() && !std::exchange(held_up_, true))
          screen_.note(answer.error().message + "; the message waits here");
        return;
      }
      if (!answer) {
        conclude(next.run, "error", answer.error().message);
      } else if (text_at(*answer, "status") == "ok") {
        const auto end = gateway_->call("agent.wait", {{"runId", next.run}, {"timeoutMs", 0}});
        if (!end) return;
        const bool good = text_at(*end, "status") != "error";
        conclude(next.run, good ? "final" : "error", text_at(*end, good ? "terminalReply.text" : "error"));
      } else {
        next.accepted = true;
        ++index;
      }
    }
    held_up_ = false;
  }

  void await_frame() {
    const auto frame = gateway_->next_frame(held_up_ ? retry_pause : 1h, reading_ ? STDIN_FILENO : -1);
    if (!frame) {
      gateway_.reset();
      return screen_.note("the gateway is away; reconnecting, and nothing you type is lost");
    }
    if (!*frame) return;
    const auto event = text_at(**frame, "event");
    const auto& payload = value_at(**frame, "payload");
    if (event == "exec.approval.requested") ask_approval(payload);
    if (event == "exec.approval.resolved") std::erase(approvals_, text_at(payload, "id"));
    if (text_at(payload, "sessionKey") != session_) return;
    if (event == "chat") show_chat(payload);
    if (event == "agent" && text_at(payload, "stream") == "tool") show_tool(value_at(payload, "data"));
  }

  void show_chat(const json::value& event) {
    const auto state = text_at(event, "state");
    const auto text = message_text(value_at(event, "message"));
    const auto run = text_at(event, "runId");
    if (run == last_ended_) return;
    if (state != "delta") return conclude(run, state, text);
    running_ = run;
    screen_.stream(text);
  }

  void conclude(std::string run, std::string_view state, const std::string& text) {
    if (state != "final" || !text.empty() || run == running_) screen_.finish(state == "final" ? text : "");
    if (state != "final") screen_.note(state == "aborted" ? "stopped" : text);
    failed_ |=
        std::erase_if(outbox_, [&](const letter& sent) { return sent.run == run; }) > 0 && state == "error";
    if (run == running_) running_.clear();
    last_ended_ = std::move(run);
  }

  void show_tool(const json::value& data) {
    screen_.begin_anew();
    if (text_at(data, "phase") == "start")
      screen_.note(call_summary(text_at(data, "name"), value_at(data, "args")));
    if (!flag_at(data, "isError")) return;
    const auto output = message_text(value_at(data, "result"));
    screen_.note(fmt::format("{} failed: {}", text_at(data, "name"), last_bytes(trim(output), 200)));
  }

  /// This session, or a subagent that descends from it.
  bool is_ours(std::string key) {
    while (key != session_ && kind_of({key}) == session_kind::subagent)
      key =
          text_at(gateway_->call("sessions.describe", {{"key", key}}).value_or(nullptr), "session.spawnedBy");
    return key == session_;
  }

  void ask_approval(const json::value& approval) {
    const auto id = text_at(approval, "id");
    if (!is_ours(std::string{text_at(approval, "request.sessionKey")}) ||
        std::ranges::count(approvals_, id) > 0)
      return;
    approvals_.push_back(id);
    screen_.note(fmt::format("approval {} is needed for: {}", id, text_at(approval, "request.command")));
  }

  void read_input(duration patience) {
    pollfd input{reading_ ? STDIN_FILENO : -1, POLLIN};
    if (::poll(&input, 1, static_cast<int>(patience.count())) <= 0) return;
    std::array<char, 4096> bytes{};
    const auto size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (size < 0 && errno == EINTR) return;
    reading_ = size > 0;
    typed_ += reading_ ? std::string{bytes.data(), static_cast<std::size_t>(size)} : "\n";
    if (reading_) screen_.line_entered();
    // Lines that reach a terminal together were pasted, and are one message.
    if (screen_.interactive() && reading_ && ::poll(&input, 1, 10) > 0) return;
    for (std::size_t end = 0;
         (end = screen_.interactive() ? typed_.rfind('\n') : typed_.find('\n')) != std::string::npos;
         typed_.erase(0, end + 1))
      take_line(trim(std::string_view{typed_}.substr(0, end)));
  }

  void take_line(std::string_view line) {
    if (line.empty()) return;
    if (line == "/exit" || line == "/quit") {
      reading_ = false;
      // In a pipe, the lines after it may have come in the same read.
      typed_.clear();
      return;
    }
    if (const auto decision = decision_in(line); decision && !approvals_.empty()) return decide(*decision);
    auto params = message_params(call_, line);
    outbox_.push_back({std::string{params.at("idempotencyKey").as_string()}, std::move(params)});
  }

  void decide(std::string_view decision) {
    if (!gateway_) return screen_.note("answer again once the gateway is back");
    const auto answer =
        gateway_->call("exec.approval.resolve", {{"id", approvals_.front()}, {"decision", decision}});
    if (!answer) return screen_.note(answer.error().message);
    approvals_.pop_front();
  }

  /// Stops the answer, or leaves if there is none to stop.
  void interrupt() {
    interrupted = 0;
    std::erase_if(outbox_, [this](const letter& waiting) { return gateway_ && !waiting.accepted; });
    leaving_ =
        !gateway_ ||
        !flag_at(gateway_->call("chat.abort", {{"sessionKey", session_}}).value_or(nullptr), "aborted");
  }

  invocation& call_;
  /// Null while the gateway is away.
  std::unique_ptr<gateway_client> gateway_;
  chat_screen screen_;
  std::string session_;
  std::deque<letter> outbox_;
  std::deque<std::string> approvals_;
  std::string typed_;
  std::string running_;
  std::string last_ended_;
  bool reading_ = true;
  bool leaving_ = false;
  bool held_up_ = false;
  bool failed_ = false;
};

void run_chat(invocation& call) {
  chat session{call};
  std::signal(SIGINT, [](int) { interrupted = 1; });
  if (!session.run()) throw command_failure("");
}

} // namespace

void add_chat_commands(command_list& commands) {
  commands.push_back({.words = "chat",
                      .summary = "Talk to an agent in the terminal",
                      .options = conversation_options(),
                      .run = run_chat});
}

} // namespace holdfast
