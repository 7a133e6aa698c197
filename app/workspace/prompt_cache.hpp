#pragma once

#include <cctz/time_zone.h>

#include "app/io/blocking_pool.hpp"
#include "app/workspace/change_watcher.hpp"
#include "app/workspace/prompt_version.hpp"
#include "app/workspace/workspace_reader.hpp"
#include "messages/mail.hpp"

namespace holdfast {

/// What one reading of an agent's workspace gave.
struct agent_prompts {
  /// By `readership`.
  std::array<shared_prompt_version, 3> versions;
  cctz::time_zone zone;
  std::vector<std::string> problems;
  /// Midnight, when other daily notes apply; or soon, if the files cannot be watched.
  wall_time expires_at;

  const shared_prompt_version& get_version(readership readers) const {
    return versions.at(static_cast<std::size_t>(readers));
  }
};

/// Keeps each agent's system prompts until a file or the settings change. Asio thread only.
class prompt_cache {
 public:
  using receiver = sink<result<std::shared_ptr<const agent_prompts>>>;

  prompt_cache(asio::io_context& io, blocking_pool& pool) : io_(io), pool_(pool) {}

  /// Null if the workspace must be read first.
  std::shared_ptr<const agent_prompts> find(const std::shared_ptr<const settings>& config,
                                            const agent_id& agent) const;

  /// Reads it on the pool, once for all who ask meanwhile. The agent must be in `config`.
  void load(const std::shared_ptr<const settings>& config, const agent_id& agent, receiver then);

 private:
  struct reading {
    std::shared_ptr<const settings> config;
    std::uint64_t generation{};
    /// Null until the pool is done.
    std::shared_ptr<const agent_prompts> prompts;
    std::vector<receiver> waiting;
  };

  bool is_current(const reading& last, const std::shared_ptr<const settings>& config) const {
    return last.config == config && last.generation == watcher_->generation();
  }

  asio::io_context& io_;
  blocking_pool& pool_;
  std::shared_ptr<change_watcher> watcher_;
  std::map<agent_id, std::shared_ptr<reading>> readings_;
};

} // namespace holdfast
