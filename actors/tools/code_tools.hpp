// The two controls of Code Mode, and how tools look from inside a script.
#pragma once

#include <string>
#include <vector>

#include "messages/tool.hpp"

namespace holdfast {

inline constexpr std::string_view run_script_handler = "script:exec";
inline constexpr std::string_view resume_script_handler = "script:wait";
/// Of a `releasing` row that stands for a worker to be ended. It has the script's number.
inline constexpr std::string_view script_worker_handler = "script:worker";

inline bool is_script_control(std::string_view handler) {
  return handler == run_script_handler || handler == resume_script_handler;
}

/// `exec` or `wait`, or else null. They are replay-safe because every effect is a nested call's.
const tool_spec* find_script_control(std::string_view name);

/// What the model is offered in place of `tools`.
std::vector<tool_spec> code_mode_tools(const std::vector<tool_spec>& tools);

/// A distinct JavaScript identifier for each tool, in the same order.
std::vector<std::string> function_names(const std::vector<tool_spec>& tools);

} // namespace holdfast
