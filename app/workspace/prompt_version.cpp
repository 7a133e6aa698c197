#include "app/workspace/prompt_version.hpp"

#include <ranges>

#include "app/io/crypto.hpp"

namespace holdfast {
namespace {

/// Bounds the notes in a request, and the versions that it must load.
constexpr std::size_t max_prompt_use_count = 32;

/// A compaction has changed the prefix anyway. Its summary comes first, but is newer than the kept entries.
bool has_current_record(std::span<const shared_entry> context, const entry& item) {
  const auto& first = *context.front();
  return item.request && (first.source != provenance::summary || item.position > first.position);
}

const prompt_section* find_section(const prompt_version& version, const std::string& name) {
  const auto found = std::ranges::find(version.sections, name, &prompt_section::name);
  return found == version.sections.end() ? nullptr : &*found;
}

std::vector<std::string_view> split_into_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : text | std::views::split('\n')) lines.emplace_back(line);
  return lines;
}

/// The lines between the common start and the common end, so that an appended line costs one line.
std::string describe_section_change(const prompt_section& earlier, const prompt_section& later) {
  const auto earlier_lines = split_into_lines(earlier.text);
  const auto later_lines = split_into_lines(later.text);
  std::span removed{earlier_lines};
  std::span added{later_lines};
  while (!removed.empty() && !added.empty() && removed.front() == added.front()) {
    removed = removed.subspan(1);
    added = added.subspan(1);
  }
  while (!removed.empty() && !added.empty() && removed.back() == added.back()) {
    removed = removed.first(removed.size() - 1);
    added = added.first(added.size() - 1);
  }
  auto text = fmt::format("\n\n{} has changed.", later.name);
  if (!removed.empty()) text += fmt::format("\n<removed>\n{}\n</removed>", fmt::join(removed, "\n"));
  if (!added.empty()) text += fmt::format("\n<added>\n{}\n</added>", fmt::join(added, "\n"));
  return text;
}

} // namespace

shared_prompt_version make_prompt_version(std::string_view visibility, std::vector<prompt_section> sections) {
  std::string text;
  for (const auto& section : sections) text.append(text.empty() ? "" : "\n\n").append(section.text);
  return std::make_shared<const prompt_version>(
      fmt::format("{}-{}", visibility, to_hex(sha256(text)).substr(0, 32)), std::move(sections),
      json::serialize(json::string_view{text}));
}

std::string_view get_visibility(std::string_view version_id) {
  return version_id.substr(0, version_id.find('-'));
}

std::vector<prompt_use> list_prompt_uses(std::span<const shared_entry> context, std::string_view current_id) {
  std::vector<prompt_use> uses;
  const auto add_use = [&](std::size_t entry_index, std::string_view version_id) {
    if (!uses.empty() && uses.back().version_id == version_id) return;
    const bool is_visible = get_visibility(version_id) == get_visibility(current_id);
    if (!is_visible || uses.size() == max_prompt_use_count) uses.clear();
    if (is_visible) uses.push_back({entry_index, version_id});
  };
  for (std::size_t index = 0; index < context.size(); ++index)
    if (const auto& item = *context[index]; has_current_record(context, item))
      add_use(index, item.request->prompt_version);
  add_use(context.size(), current_id);
  return uses;
}

const request_record* find_last_request_record(std::span<const shared_entry> context) {
  for (const auto& item : context | std::views::reverse)
    if (has_current_record(context, *item)) return &*item->request;
  return nullptr;
}

std::string describe_prompt_change(const prompt_version& earlier, const prompt_version& later) {
  std::string text =
      "The workspace has changed since the system prompt was written. Apply this to it, and go on with the "
      "conversation; it needs no reply.";
  for (const auto& section : earlier.sections)
    if (!find_section(later, section.name)) text += fmt::format("\n\n{} no longer applies.", section.name);
  for (const auto& section : later.sections) {
    const auto* before = find_section(earlier, section.name);
    if (!before)
      text.append("\n\n").append(section.text);
    else if (before->text != section.text)
      text += describe_section_change(*before, section);
  }
  return text;
}

} // namespace holdfast
