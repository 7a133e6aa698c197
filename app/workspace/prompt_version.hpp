// A system prompt as it was at one time. A conversation keeps the version that it began with, and is told of
// later ones in notes, so that a write to a memory file changes no earlier byte of its requests.
#pragma once

#include <memory>
#include <span>

#include "messages/transcript.hpp"

namespace holdfast {

struct prompt_section {
  /// What a note calls it, such as a file's name.
  std::string name;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(prompt_section, (), (name, text))

struct prompt_version {
  /// `VISIBILITY-DIGEST`.
  std::string id;
  std::vector<prompt_section> sections;
  /// The sections, joined, as a JSON string.
  std::string quoted;
};

using shared_prompt_version = std::shared_ptr<const prompt_version>;

shared_prompt_version make_prompt_version(std::string_view visibility, std::vector<prompt_section> sections);

std::string_view get_visibility(std::string_view version_id);

struct prompt_use {
  /// The first answer in the context that saw the version, or the context's size for the coming answer.
  std::size_t entry_index{};
  std::string_view version_id;
};

/// The versions since the last compaction, oldest first; the last is `current_id`. The list restarts where a
/// version has another visibility, so that no private text reaches a turn that may not see it.
std::vector<prompt_use> list_prompt_uses(std::span<const shared_entry> context, std::string_view current_id);

/// Null if no answer since the last compaction has one.
const request_record* find_last_request_record(std::span<const shared_entry> context);

/// Tells the model what differs between two versions.
std::string describe_prompt_change(const prompt_version& earlier, const prompt_version& later);

} // namespace holdfast
