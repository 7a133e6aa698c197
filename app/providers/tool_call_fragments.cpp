#include "app/providers/tool_call_fragments.hpp"

#include <ranges>

#include "messages/text.hpp"

namespace holdfast {
namespace {

bool has_all_arguments(const tool_call_block& call) {
  return json_slice::whole(call.arguments).is_object();
}

/// The call that `part` claims to belong to, or null.
streamed_call* owner_of(std::vector<streamed_call>& calls, const streamed_call& part) {
  const auto newest = [&](auto matches) -> streamed_call* {
    for (auto& call : calls | std::views::reverse)
      if (matches(call)) return &call;
    return nullptr;
  };
  const auto same_index = [&](const streamed_call& call) { return !part.index || call.index == part.index; };
  const auto& id = part.block.id;
  const bool named = !part.block.name.empty();
  if (!id.empty()) {
    if (auto* call = newest([&](const auto& known) { return known.block.id == id && same_index(known); }))
      return call;
    if (auto* call = newest([&](const auto& known) { return known.block.id == id && !named; })) return call;
  }
  auto* call = newest(same_index);
  // A new id opens a new call, unless the fragment has no name to open one with.
  return call && named && !id.empty() && !call->block.id.empty() ? nullptr : call;
}

} // namespace

void add_fragment(std::vector<streamed_call>& calls, json_slice fragment) {
  const auto function = fragment["function"];
  const auto arguments = function["arguments"];
  const auto extra = fragment["extra_content"];
  streamed_call part{
      .index = fragment["index"].integer(),
      .block = tool_call_block{.id = fragment["id"].text(),
                               .name = function["name"].text(),
                               .arguments =
                                   arguments.is_object() ? std::string{arguments.raw()} : arguments.text()},
      .extra_content = extra.is_object() ? std::string{extra.raw()} : ""};
  const auto& added = part.block;
  auto* owner = owner_of(calls, part);
  if (!owner) {
    if (!added.id.empty() || !added.name.empty() || !added.arguments.empty())
      calls.push_back(std::move(part));
    return;
  }

  auto& call = owner->block;
  const bool renames = !added.name.empty() && added.name != call.name;
  const bool starts_over = trim(added.arguments).starts_with('{') && has_all_arguments(call);
  if (starts_over && !renames && added.arguments == call.arguments && !added.id.empty() &&
      added.id == call.id)
    return; // The server repeats the whole call at the end.
  if (starts_over && added.name.empty() && call.arguments == "{}") {
    call.arguments.clear(); // It was a placeholder.
  } else if (starts_over || (renames && !call.name.empty() && has_all_arguments(call))) {
    if (added.name.empty()) part.block.name = call.name;
    return calls.push_back(std::move(part));
  }

  if (call.id.empty()) call.id = added.id;
  if (renames) call.name += added.name;
  if (!part.extra_content.empty()) owner->extra_content = std::move(part.extra_content);
  // From the slice, so that the halves of a character are joined.
  if (arguments.is_string())
    arguments.append_to(call.arguments);
  else
    call.arguments += added.arguments;
}

} // namespace holdfast
