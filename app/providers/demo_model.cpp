#include "app/providers/demo_model.hpp"

#include "messages/text.hpp"

namespace holdfast {
namespace {

constexpr std::string_view command_prefix = "run:";
constexpr std::size_t max_quoted_bytes = 1000;

} // namespace

demo_answer answer_as_demo(const call_model& request) {
  if (request.purpose == model_purpose::summarize)
    return {.text =
                "The demo provider is not a language model, so it cannot summarize the earlier messages."};

  std::string message;
  const tool_result_block* outcome = nullptr;
  for (auto item = request.context.rbegin(); item != request.context.rend(); ++item) {
    const auto& blocks = (*item)->blocks;
    if (!outcome && !blocks.empty()) outcome = std::get_if<tool_result_block>(&blocks.front());
    if ((*item)->source == provenance::input || (*item)->source == provenance::announcement) {
      message = trim(text_of(blocks));
      break;
    }
  }

  if (outcome)
    return {.text = fmt::format("The command {}:\n\n{}", outcome->is_error ? "failed" : "printed",
                                clip_middle(std::string{trim(outcome->text)}, max_quoted_bytes)),
            .pause = 10ms};
  if (message.starts_with(command_prefix)) {
    if (!std::ranges::contains(*request.tools, "exec", &tool_spec::name))
      return {.text = "I cannot run that, because the exec tool is not available here."};
    const json::object arguments{{"command", trim(std::string_view{message}.substr(command_prefix.size()))}};
    return {.call =
                tool_call_block{fmt::format("call_{}", request.call), "exec", json::serialize(arguments)}};
  }
  return {
      .text =
          "This is Holdfast's demo provider. It is not a language model, and it cannot understand your "
          "message. "
          "It writes slowly so that you can kill the gateway now, start it again, and see this answer arrive "
          "anyway. For a real model, set OPENAI_API_KEY or ANTHROPIC_API_KEY, or run `holdfast init`.",
      .pause = 100ms};
}

} // namespace holdfast
