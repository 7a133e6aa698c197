#include "config/restrictions.hpp"

#include "config/pattern.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

// Patterns are matched against the path in lower case with a dot before it, so "*.a" is the key `a` anywhere.
using patterns = std::initializer_list<std::string_view>;

/// Features that we lack altogether, keys that only grant, and limits that we keep to in any case.
const patterns harmless = {".acp",
                           ".approvals",
                           ".auth.profiles",
                           ".auth.order",
                           ".browser",
                           ".canvashost",
                           ".diagnostics",
                           ".discovery",
                           ".hooks",
                           ".memory",
                           ".nodehost",
                           ".secrets",
                           ".talk",
                           ".tts",
                           ".env.shellenv",
                           ".gateway.nodes",
                           ".gateway.remote",
                           ".gateway.http.endpoints.responses",
                           ".skills.allowbundled",
                           ".skills.install",
                           ".skills.load",
                           ".skills.workshop",
                           ".models.*",

                           ".agents.*.heartbeat",
                           ".agents.*.memorysearch",
                           "*.tools.elevated",
                           "*.tools.media",
                           "*.tools.web.search",
                           "*.tools.fs.workspaceonly",
                           "*.tools.exec.applypatch",
                           "*.tools.message.crosscontext",
                           "*.alsoallow",
                           "*.ssrfpolicy.allowed*",
                           ".channels.*.voice",
                           ".channels.*.reactionallowlist"};

/// Any entry is a restriction.
const patterns deny_lists = {"*.deny*",     "*deny",       "*.denied*",      "*denylist",  "*.blocked*",
                             "*blocklist",  "*blacklist",  "*.disallow*",    "*.forbid*",  "*.exclude*",
                             "*.restrict*", "*.ratelimit", "*.trustedproxy", "*.$include", ".gateway.roles"};

/// A list is a restriction unless it is empty or holds "*".
const patterns allow_lists = {"*allow*", "*whitelist*", "*.include", "*.users",
                              "*.roles", "*.approvers", "*.skills"};

const patterns restricting_when_true = {"*.require*", "*.readonly", "*.owneronly", "*.ignoreothermentions",
                                        ".gateway.tls.enabled"};

const patterns restricting_when_false = {"*.allow",
                                         "*.allowed",
                                         "*.tools.web.enabled",
                                         "*.tools.web.fetch.enabled",
                                         "*.tools.exec.enabled",
                                         "*.tools.agenttoagent.enabled",
                                         ".commands.restart",
                                         ".commands.text",
                                         ".skills.entries.*.enabled",
                                         ".channels.*.dm.enabled",
                                         ".channels.*.accounts.*.enabled",
                                         ".channels.*.channels.*.enabled",
                                         ".channels.*.topics.*.enabled",
                                         ".channels.*.actions.sendmessage",
                                         ".channels.*.actions.messages"};

struct restricting_words {
  std::string_view key;
  patterns words;
};

const restricting_words restricting_choices[] = {
    {"*policy", {"allowlist", "disabled", "deny", "block", "pairing"}},
    {"*policy.*", {"deny"}},
    {"*.security", {"allowlist", "deny"}},
    {"*.ask", {"always", "on-miss"}},
    {"*.exec.mode", {"allowlist", "deny", "ask", "auto"}},
    {"*.exec.host", {"sandbox", "node"}},
    {"*.profile", {"minimal", "coding", "messaging"}},
    {"*.visibility", {"self", "tree", "agent"}},
    {"*.contextvisibility", {"allowlist", "allowlist_quote"}},
    {"*.workspaceaccess", {"none", "ro"}},
    {"*.permissionmode", {"read-only", "guarded", "workspace"}},
    {".gateway.auth.mode", {"password", "trusted-proxy"}},
    // Without its binding, a chat would reach the default agent, which may have more rights.
    {".bindings*.match.channel", {"telegram", "discord", "slack", "webhook"}},
};

bool matches_any(patterns list, std::string_view text) {
  return std::ranges::any_of(list, [&](auto pattern) { return matches_pattern(pattern, text); });
}

bool is_empty(const json::value& value) {
  if (const auto* members = value.if_object())
    return std::ranges::all_of(*members, [](const auto& member) { return is_empty(member.value()); });
  return value.is_null() || value == false || value == "" || (value.is_array() && value.get_array().empty());
}

bool is_switched_off(const json::value& value) {
  const auto* enabled = value.is_object() ? value.get_object().if_contains("enabled") : nullptr;
  return enabled && *enabled == false;
}

bool sandboxes(const json::value& value) {
  const auto* members = value.if_object();
  if (!members) return !is_empty(value) && value != "off";
  const auto* mode =
      members->contains("mode") ? members->if_contains("mode") : members->if_contains("enabled");
  return mode && sandboxes(*mode);
}

bool restricts(std::string_view key, const json::value& value) {
  if (matches_any(deny_lists, key) && !is_empty(value) && !is_switched_off(value)) return true;
  if (const auto* list = value.if_array())
    return matches_any(allow_lists, key) && !list->empty() &&
           std::ranges::count(*list, json::value("*")) == 0;
  if (value.is_bool())
    return matches_any(value.get_bool() ? restricting_when_true : restricting_when_false, key);
  if (!value.is_string() || is_empty(value)) return false;
  if (matches_any({"*.allow", "*allowfrom", "*allowlist"}, key)) return value != "*";
  const auto word = lowercase(value.get_string());
  return key == ".gateway.auth.password" || std::ranges::any_of(restricting_choices, [&](const auto& choice) {
           return matches_pattern(choice.key, key) && matches_any(choice.words, word);
         });
}

} // namespace

std::vector<std::string> restrictions_in(const std::string& path, const json::value& value) {
  const auto key = '.' + lowercase(path);
  if (matches_any(harmless, key)) return {};
  if (key.ends_with(".sandbox")) return sandboxes(value) ? std::vector{path} : std::vector<std::string>{};
  if (restricts(key, value)) return {path};
  std::vector<std::string> found;
  const auto descend = [&](const std::string& inner, const json::value& item) {
    std::ranges::move(restrictions_in(inner, item), std::back_inserter(found));
  };
  if (const auto* members = value.if_object()) {
    for (const auto& member : *members) descend(path + '.' + std::string{member.key()}, member.value());
  } else if (const auto* list = value.if_array()) {
    for (std::size_t index = 0; index < list->size(); ++index)
      descend(fmt::format("{}[{}]", path, index), (*list)[index]);
  }
  return found;
}

} // namespace holdfast
