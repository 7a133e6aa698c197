// Changes a rejected request so that it may pass. Pure.
#pragma once

#include "app/providers/model_prompt.hpp"
#include "app/providers/provider_error.hpp"

namespace holdfast {

struct repair_rule;

/// One model's options during one call.
struct repair_state {
  request_options options;
  /// The options before the first guess, which each later guess starts from again.
  std::optional<request_options> options_before_guess;
  std::size_t guess_count{};
  std::set<const repair_rule*> applied_rules;
  int repair_count{};
};

struct rejected_request {
  const provider_error& error;
  /// Its options are those of the `repair_state`.
  const model_prompt& prompt;
  /// All that the turn may use, and the names of those that were sent, in their order.
  std::span<const tool_spec> tools;
  std::span<const std::string> tool_names;
  /// The body that other options would give. A repair that does not change it is not tried.
  std::function<std::string(const request_options&)> encode_body;
  /// As `call_model::compacts_on_rejection`.
  bool may_compact{};
};

enum class repair_outcome {
  repaired,         // send it again at once
  needs_compaction, // report a context overflow
  not_repaired
};

/// First applies the rule that the error's words call for. Without one, it guesses at what in the transcript
/// was rejected, from the smallest loss to the largest.
repair_outcome repair_request(repair_state& state, const rejected_request& request);

/// The tool that an error names by its index or its name.
std::optional<std::string> find_rejected_tool(const provider_error& error,
                                              std::span<const std::string> tool_names);

} // namespace holdfast
