#include "app/workspace/prompt_history.hpp"

#include "app/workspace/prompt_files.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_cached_prompt_bytes = 8 * 1024 * 1024;

struct version_slot {
  std::size_t entry_index{};
  std::string version_id;
  /// Empty until it is loaded.
  std::optional<shared_prompt_version> version;
};

/// Starts after the last version that is gone.
conversation_prompt join_versions(const std::vector<version_slot>& slots) {
  conversation_prompt prompt;
  shared_prompt_version previous;
  for (const auto& slot : slots) {
    const auto version = slot.version.value_or(nullptr);
    if (previous && version)
      prompt.updates.push_back({slot.entry_index, describe_prompt_change(*previous, *version)});
    else
      prompt = {.initial = version};
    previous = version;
  }
  return prompt;
}

} // namespace

void prompt_history::compose_prompt(const state_paths& paths, std::span<const shared_entry> context,
                                    const shared_prompt_version& current,
                                    std::function<void(conversation_prompt)> on_ready) {
  cache_version(current->id, current);
  const auto uses = list_prompt_uses(context, current->id);
  if (uses.size() == 1) return on_ready({.initial = current});

  std::vector<version_slot> slots;
  for (const auto& use : uses) {
    auto& slot = slots.emplace_back(use.entry_index, std::string{use.version_id});
    if (const auto cached = versions_.find(use.version_id); cached != versions_.end())
      slot.version = cached->second;
  }
  if (std::ranges::all_of(slots, [](const version_slot& slot) { return slot.version.has_value(); }))
    return on_ready(join_versions(slots));
  pool_.run(
      [directory = paths.prompts(), slots = std::move(slots)] {
        auto loaded = slots;
        for (auto& slot : loaded)
          if (!slot.version) slot.version = load_prompt_version(directory, slot.version_id);
        return loaded;
      },
      [this, current, on_ready = std::move(on_ready)](const result<std::vector<version_slot>>& loaded) {
        if (!loaded) return on_ready({.initial = current});
        for (const auto& slot : *loaded) cache_version(slot.version_id, *slot.version);
        on_ready(join_versions(*loaded));
      });
}

void prompt_history::cache_version(std::string_view version_id, const shared_prompt_version& version) {
  if (const auto cached = versions_.find(version_id);
      cached != versions_.end() && (cached->second || !version))
    return;
  if (cached_bytes_ > max_cached_prompt_bytes) {
    versions_.clear();
    cached_bytes_ = 0;
  }
  // The sections hold the text a second time.
  cached_bytes_ += 256 + (version ? 2 * version->quoted.size() : 0);
  versions_.insert_or_assign(std::string{version_id}, version);
}

} // namespace holdfast
