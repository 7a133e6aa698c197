#include "messages/session_key.hpp"

#include <algorithm>

#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::string_view prefix = "agent:";

struct key_parts {
  std::string_view agent;
  std::string_view name;
};

key_parts split(std::string_view key) {
  if (!key.starts_with(prefix)) return {};
  key.remove_prefix(prefix.size());
  const auto colon = key.find(':');
  if (colon == std::string_view::npos) return {};
  return {key.substr(0, colon), key.substr(colon + 1)};
}

} // namespace

result<session_key> parse_session_key(std::string_view text, const agent_id& fallback) {
  text = trim(text);
  session_key key{text.starts_with(prefix) ? std::string{text} : fmt::format("agent:{}:{}", fallback, text)};
  const auto [agent, name] = split(key.value);
  if (agent.empty() || name.empty())
    return failure(error_code::invalid, "a session key is a name, or agent:<agent id>:<name>");
  if (key.value.size() > max_key_bytes)
    return failure(error_code::invalid, fmt::format("a session key has at most {} bytes", max_key_bytes));
  if (std::ranges::any_of(key.value, [](unsigned char byte) { return byte < ' '; }))
    return failure(error_code::invalid, "a session key cannot hold control characters");
  return key;
}

agent_id agent_of(const session_key& key) {
  return {std::string{split(key.value).agent}};
}

session_kind kind_of(const session_key& key) {
  const auto name = split(key.value).name;
  if (name.starts_with("subagent:")) return session_kind::subagent;
  if (name.starts_with("cron:")) return session_kind::cron;
  if (name.starts_with("acp:")) return session_kind::acp;
  return session_kind::direct;
}

bool is_group(const session_key& key) {
  return key.value.contains(":group:") || key.value.contains(":channel:");
}

} // namespace holdfast
