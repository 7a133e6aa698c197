// What the rules need to know of the settings, the tools and the plugins.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "messages/tool.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(exec_security, deny, allowlist, full)
BOOST_DEFINE_ENUM_CLASS(exec_ask, off, on_miss, always)

struct exec_policy {
  exec_security security = exec_security::allowlist;
  exec_ask ask = exec_ask::on_miss;
  std::vector<std::string> allowlist;
};

struct agent_policy {
  /// `provider/id`.
  std::string model;
  /// In tokens.
  std::int64_t context_window = 128'000;
  /// What the allow and deny lists leave, in a stable order.
  tool_list tools = std::make_shared<const std::vector<tool_spec>>();
  /// The model reaches the tools through scripts.
  bool code_mode{};
  exec_policy exec;
  duration turn_timeout = 48h;
};

struct policy {
  std::map<agent_id, agent_policy> agents;
  agent_id default_agent{"main"};
  /// Context windows by `provider/id`, for a turn that names its own model.
  std::map<std::string, std::int64_t> context_windows;
  /// The providers that also take a model which is not among those, with the window that it is assumed to
  /// have.
  std::map<std::string, std::int64_t> open_providers;

  /// Turns that run at once.
  std::size_t max_concurrent = 256;
  queue_mode queue = queue_mode::followup;
  /// Turns that wait in one session.
  std::size_t queue_cap = 100;
  /// Messages that wait for their turn are held in memory. This is for all sessions together.
  std::int64_t max_queued_bytes = 256 * 1024 * 1024;
  /// Model calls in one turn.
  int max_steps = 200;
  std::size_t max_result_bytes = 64 * 1024;
  duration approval_lifetime = 30min;
  /// Revoked during this boot. A session that was loaded before may still hold them.
  std::vector<grant_row> revoked_grants;
  int max_spawn_depth = 2;
  std::size_t max_children = 8;
  bool schedules_enabled = true;
  /// How long the session of a job's isolated run is kept.
  duration run_session_retention = 24h;

  /// The channels that are configured, running or not.
  std::set<std::string> channels;
  /// A source of tools is starting and has yet to name them, so turns wait.
  bool tools_pending{};
  /// Whether a `before_agent_reply` hook is active.
  bool reply_hook{};
  /// Whether a hook guards tools, so that every call needs a `prepare`.
  bool tool_hook{};
  /// The plugin that owns the sessions whose keys start with a prefix, by prefix.
  std::map<std::string, std::string> session_owners;
};

} // namespace holdfast
