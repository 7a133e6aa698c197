#include "app/openai_endpoint/approval_notice.hpp"

#include "actors/tools/permission.hpp"

namespace holdfast {

std::string format_approval_notice(const call_row& call) {
  // The agent's policy may have changed since the request, and this one describes every call.
  const auto description = permission_for({.ask = exec_ask::always}, call.handler, call.arguments).text;
  // A command must not be able to close its code block and be rendered as Markdown.
  std::string fence = "```";
  while (description.contains(fence)) fence += fence;
  return fmt::format(
      "Approval {0} is pending for:\n\n{1}\n{2}\n{1}\n\n"
      "Run `holdfast approvals approve {0}` or `holdfast approvals deny {0}`.",
      call.id, fence, description);
}

} // namespace holdfast
