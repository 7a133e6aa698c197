#include "app/providers/model_check.hpp"

#include "app/providers/model_host.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

constexpr duration default_check_timeout = 2min;

/// A red square of 64 by 64 pixels.
constexpr std::string_view red_square_png =
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAS0lEQVR42u3PQQkAAAgAsetfWiP4FgYrsKZeS0BAQEBAQEBAQEBA"
    "QEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEDgsqnc8OJg6Ln3AAAAAElFTkSuQmCC";

struct check_outcome {
  check_status status{};
  std::string detail;
};

/// Throws `std::runtime_error` when a request fails.
class check_conversation {
 public:
  check_conversation(const settings& values, std::string model_name)
      : config_(values),
        pool_(io_, values.paths.database()),
        host_(io_, pool_, http_, config_, attachment_store{values.paths.state}),
        session_{fmt::format("agent:{}:check", values.default_agent)},
        model_name_(std::move(model_name)) {
    if (const auto target = values.find_model(model_name_); target && target->provider->timeout_seconds)
      timeout_ = std::chrono::seconds{target->provider->timeout_seconds->value};
  }

  check_outcome check_streaming() {
    append_question("Count from one to twelve, in words.");
    request_answer();
    return has_streamed_ ? check_outcome{}
                         : check_outcome{check_status::limited, "the answer came in one piece"};
  }

  check_outcome check_tool_calls() {
    append_question("Call get_weather for Oslo and for Lima, both at once. Then tell me the results.");
    const auto call_count = request_answer().call_count;
    if (call_count == 0) return {check_status::limited, "the model called no tool"};
    request_answer();
    return call_count > 1 ? check_outcome{}
                          : check_outcome{check_status::limited, "the model made one call at a time"};
  }

  check_outcome check_reasoning() {
    thinking_ = "medium";
    append_question("A bat and a ball cost 110 cents, and the bat costs 100 more. What does the ball cost?");
    const bool has_reasoning = request_answer().has_reasoning;
    return has_reasoning ? check_outcome{}
                         : check_outcome{check_status::limited, "the server returned no reasoning"};
  }

  check_outcome check_image() {
    append_entry({.role = speaker::user,
                  .blocks = {text_block{"Name the colour of this image in one English word."},
                             attachment_block{"check", "image.png", "image/png",
                                              std::ssize(red_square_png) * 3 / 4}}});
    const auto answer = request_answer();
    if (answer.has_rejected_attachment) return {check_status::limited, "the server rejected the image"};
    if (lowercase(answer.text).contains("red")) return {};
    return {check_status::limited, "the model did not name the image's colour"};
  }

  check_outcome check_aborted_call() {
    append_question("And in Cairo?");
    append_entry({.role = speaker::assistant,
                  .source = provenance::model,
                  .blocks = {tool_call_block{"call_aborted", "get_weather", R"({"city":"Cairo"})"}}});
    append_entry(
        {.role = speaker::tool,
         .source = provenance::tool,
         .blocks = {tool_result_block{"call_aborted", "get_weather", "The user aborted the turn.", true}}});
    append_entry({.role = speaker::system,
                  .source = provenance::guidance,
                  .blocks = {text_block{"The user aborted the previous turn."}}});
    append_question("Never mind. Say hello.");
    request_answer();
    return {};
  }

  check_outcome check_changed_prompt() {
    system_prompt_ += " The user lives in Oslo.";
    append_question("Say goodbye.");
    request_answer();
    return {};
  }

  /// Forgets the entries after the last answer, so that a failed check does not fail the next.
  void discard_unanswered_entries() { context_.resize(answered_size_); }

  std::optional<int> last_http_status;

 private:
  struct answer_summary {
    std::string text;
    int call_count{};
    bool has_reasoning{};
    bool has_rejected_attachment{};
  };

  void append_entry(entry item) {
    item.position = std::ssize(context_) + 1;
    context_.push_back(std::make_shared<const entry>(std::move(item)));
  }

  void append_question(std::string text) {
    append_entry({.role = speaker::user, .blocks = {text_block{std::move(text)}}});
  }

  model_finished run_call() {
    std::optional<model_report> last_report;
    const auto handle_report = [&](const model_report& report) {
      if (const auto* more = std::get_if<model_text>(&report)) {
        has_streamed_ = has_streamed_ || !more->text.empty();
        return;
      }
      last_report = report;
      io_.stop();
    };
    io_.restart();
    const turn_options options{.model = model_name_, .thinking = thinking_};
    probe_inputs probe{.system_prompt = system_prompt_,
                       .on_error = [this](const provider_error& error) { last_http_status = error.status; }};
    probe.attachments["check"] = {attachment_form::image, std::string{red_square_png}};
    host_.handle(call_model{.call = {1},
                            .session = session_,
                            .options = options,
                            .context = context_,
                            .tools = tools_,
                            .report = handle_report},
                 std::move(probe));
    io_.run_for(timeout_);
    host_.handle(cancel_model{session_});
    if (!last_report)
      throw std::runtime_error(
          fmt::format("The model {} did not answer within {} s", model_name_, timeout_ / 1s));
    if (const auto* failed = std::get_if<model_failed>(&*last_report))
      throw std::runtime_error(failed->message);
    return std::get<model_finished>(std::move(*last_report));
  }

  /// Appends the answer, and a result for each of its calls.
  answer_summary request_answer() {
    auto answer = run_call();
    answer_summary summary{
        .text = text_of(answer.blocks),
        .has_rejected_attachment = answer.request && !answer.request->rejected_attachments.empty()};
    append_entry({.role = speaker::assistant,
                  .source = provenance::model,
                  .model = answer.model,
                  .blocks = answer.blocks,
                  .request = answer.request});
    for (const auto& part : answer.blocks) {
      summary.has_reasoning = summary.has_reasoning || std::holds_alternative<provider_block>(part);
      if (const auto* call = std::get_if<tool_call_block>(&part)) {
        ++summary.call_count;
        append_entry({.role = speaker::tool,
                      .source = provenance::tool,
                      .blocks = {tool_result_block{call->id, call->name, "Cloudy, 12 °C."}}});
      }
    }
    answered_size_ = context_.size();
    return summary;
  }

  static tool_list make_check_tools() {
    const auto schema =
        json::parse(R"({"type":"object","properties":{"city":{"type":"string"}},"required":["city"]})")
            .as_object();
    return std::make_shared<const std::vector<tool_spec>>(std::vector<tool_spec>{
        {.name = "get_weather", .description = "Get a city's weather.", .parameters = schema}});
  }

  asio::io_context io_;
  latest<settings> config_;
  blocking_pool pool_;
  http_client http_{io_};
  model_host host_;
  session_key session_;
  std::string model_name_;
  duration timeout_ = default_check_timeout;
  tool_list tools_ = make_check_tools();
  std::string system_prompt_ = "This is a connection test. Answer briefly.";
  std::string thinking_ = "off";
  std::vector<shared_entry> context_;
  std::size_t answered_size_{};
  bool has_streamed_{};
};

constexpr std::pair<std::string_view, check_outcome (check_conversation::*)()> model_checks[] = {
    {"streaming", &check_conversation::check_streaming},
    {"parallel tool calls", &check_conversation::check_tool_calls},
    {"reasoning", &check_conversation::check_reasoning},
    {"image", &check_conversation::check_image},
    {"aborted call", &check_conversation::check_aborted_call},
    {"changed prompt", &check_conversation::check_changed_prompt}};

} // namespace

std::vector<check_result> check_model(const settings& config, const std::string& model_name,
                                      const std::function<void(const check_result&)>& on_result) {
  check_conversation conversation{config, model_name};
  std::vector<check_result> results;
  for (const auto& [name, run_check] : model_checks) {
    check_result result{.name = std::string{name}, .status = check_status::skipped};
    if (results.empty() || results.front().status != check_status::failed) {
      try {
        auto outcome = (conversation.*run_check)();
        result.status = outcome.status;
        result.detail = std::move(outcome.detail);
      } catch (const std::runtime_error& error) {
        result.status = check_status::failed;
        result.detail = error.what();
        result.http_status = conversation.last_http_status;
        conversation.discard_unanswered_entries();
      }
    }
    conversation.last_http_status.reset();
    if (on_result) on_result(result);
    results.push_back(std::move(result));
  }
  return results;
}

const check_result* find_failed_check(const std::vector<check_result>& results) {
  const auto found = std::ranges::find(results, check_status::failed, &check_result::status);
  return found == results.end() ? nullptr : &*found;
}

std::string format_check_result(const check_result& result) {
  return fmt::format("{:9}{}{}{}", name_of(result.status), result.name, result.detail.empty() ? "" : ": ",
                     result.detail);
}

} // namespace holdfast
