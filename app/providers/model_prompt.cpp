#include "app/providers/model_prompt.hpp"

namespace holdfast {
namespace {

constexpr std::int64_t tokens_per_image = 1600;

/// Errs on the high side, since a server may reject a request whose input and output limit exceed its window.
std::int64_t estimate_input_tokens(const model_prompt& prompt) {
  std::int64_t bytes = estimate_fixed_tokens(prompt) * 4;
  const auto count_bytes =
      overloaded{[](const text_block& part) { return std::ssize(part.text); },
                 [](const tool_call_block& call) { return std::ssize(call.arguments); },
                 [](const tool_result_block& result) { return std::ssize(result.text); },
                 [](const provider_block& opaque) { return std::ssize(opaque.data); },
                 [](const attachment_block& file) {
                   return file.media_type.starts_with("image/") ? tokens_per_image * 3 : file.size;
                 }};
  for (const auto& item : prompt.context)
    for (const auto& part : item->blocks) bytes += 64 + std::visit(count_bytes, part);
  return bytes / 3;
}

} // namespace

std::int64_t estimate_fixed_tokens(const model_prompt& prompt) {
  auto bytes = prompt.system_quoted.size() + prompt.system_tail.size() + prompt.tools.size();
  for (const auto& update : prompt.updates) bytes += update.text.size();
  return static_cast<std::int64_t>(bytes / 4);
}

std::optional<thinking_level> get_thinking_level(const model_prompt& prompt) {
  const auto level = prompt.thinking;
  return level && prompt.options.profile.rejected_levels.contains(*level) ? std::nullopt : level;
}

std::string_view select_effort(const model_prompt& prompt) {
  const auto& profile = prompt.options.profile;
  const auto level = get_thinking_level(prompt);
  if (!level || level == thinking_level::adaptive || !profile.supports_reasoning_effort) return {};
  if (level == thinking_level::off) {
    if (std::ranges::contains(profile.supported_reasoning_efforts, "none")) return "none";
    if (!profile.always_thinks) return {};
  }
  // The highest that is not above the level, or else the lowest.
  std::string_view effort;
  for (const auto option : {thinking_level::minimal, thinking_level::low, thinking_level::medium,
                            thinking_level::high, thinking_level::xhigh, thinking_level::max})
    if (std::ranges::contains(profile.supported_reasoning_efforts, name_of(option)) &&
        (effort.empty() || option <= *level))
      effort = name_of(option);
  return effort;
}

std::optional<int> select_output_limit(const model_prompt& prompt) {
  const auto& model = prompt.target.model;
  const auto& profile = prompt.options.profile;
  if (!model.max_tokens && profile.api != model_api::anthropic_messages) return std::nullopt;
  int limit = model.max_tokens ? model.max_tokens->value : profile.default_max_tokens;
  limit = std::min(
      {limit, profile.max_output_tokens.value_or(limit), prompt.options.max_output_tokens.value_or(limit)});
  const std::int64_t window = model.context_window.value;
  const auto free_tokens = std::max(window - estimate_input_tokens(prompt), (window + 7) / 8);
  return static_cast<int>(std::min<std::int64_t>(limit, free_tokens));
}

std::string make_block_origin(model_api api, const resolved_model& target) {
  return std::string{name_of(api)}.append(":").append(target.name);
}

std::string format_local_time(wall_time time, const cctz::time_zone& zone) {
  return cctz::format("%a %Y-%m-%d %H:%M %Ez", time, zone);
}

} // namespace holdfast
