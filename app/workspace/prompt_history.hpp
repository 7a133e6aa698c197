#pragma once

#include <map>

#include "app/io/blocking_pool.hpp"
#include "app/workspace/prompt_version.hpp"
#include "config/paths.hpp"

namespace holdfast {

struct prompt_update {
  /// As in `prompt_use`.
  std::size_t entry_index{};
  std::string text;
};

/// The system prompt of one request, and the notes that bring it up to date.
struct conversation_prompt {
  shared_prompt_version initial;
  std::vector<prompt_update> updates;
};

/// Keeps recent prompt versions in memory. Asio thread only.
class prompt_history {
 public:
  explicit prompt_history(blocking_pool& pool) : pool_(pool) {}

  /// Calls `on_ready` at once if no earlier version must be read from disk.
  void compose_prompt(const state_paths& paths, std::span<const shared_entry> context,
                      const shared_prompt_version& current,
                      std::function<void(conversation_prompt)> on_ready);

 private:
  void cache_version(std::string_view version_id, const shared_prompt_version& version);

  blocking_pool& pool_;
  /// Null for a version whose file is gone.
  std::map<std::string, shared_prompt_version, std::less<>> versions_;
  std::size_t cached_bytes_{};
};

} // namespace holdfast
