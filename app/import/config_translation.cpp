#include "app/import/config_translation.hpp"

#include "app/cli/command.hpp"
#include "app/import/mcp_translation.hpp"
#include "app/io/files.hpp"
#include "app/io/json_fields.hpp"
#include "config/dialect.hpp"
#include "config/json5_edit.hpp"
#include "config/loader.hpp"
#include "config/resolve.hpp"
#include "config/variables.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr int max_include_depth = 10;

json::object& section(json::object& parent, std::string_view key) {
  auto& member = parent[key];
  return member.is_object() ? member.get_object() : member.emplace_object();
}

/// As OpenClaw merges included files: objects by key, and lists end to end.
void overlay(json::value& base, const json::value& top) {
  if (base.is_array() && top.is_array())
    base.get_array().insert(base.get_array().end(), top.get_array().begin(), top.get_array().end());
  else if (!base.is_object() || !top.is_object())
    base = top;
  else
    for (const auto& [key, value] : top.get_object()) overlay(base.get_object()[key], value);
}

void inline_includes(json::value& value, const fs::path& file, int depth) {
  if (auto* list = value.if_array())
    for (auto& item : *list) inline_includes(item, file, depth);
  auto* members = value.if_object();
  if (!members) return;
  for (auto& member : *members) inline_includes(member.value(), file, depth);
  if (!members->contains("$include")) return;
  if (depth == max_include_depth)
    throw command_failure(file.string() + ": $include is nested too deeply", exit_status::bad_config);
  auto names = list_at(value, "$include");
  if (names.empty()) names.push_back(members->at("$include"));
  members->stable_erase("$include");
  json::value merged;
  for (const auto& name : names) {
    const auto included_file = file.parent_path() / or_fail(from_json<std::string>(name));
    auto included = read_json5_file(included_file);
    inline_includes(included, included_file, depth + 1);
    overlay(merged, included);
  }
  if (!members->empty()) overlay(merged, value);
  value = std::move(merged);
}

/// Both ways of listing agents, by id.
std::map<std::string, json::object*> agent_entries(json::object& config) {
  std::map<std::string, json::object*> found;
  auto* agents = object_at(config, {"agents"});
  if (auto* entries = object_at(config, {"agents", "entries"}))
    for (auto& member : *entries) found[lowercase(member.key())] = member.value().if_object();
  if (auto* list = agents && agents->contains("list") ? agents->at("list").if_array() : nullptr)
    for (auto& item : *list) found[lowercase(text_at(item, "id"))] = item.if_object();
  std::erase_if(found, [](const auto& agent) { return agent.second == nullptr; });
  return found;
}

struct translator {
  json::object& config;
  openclaw_source& source;
  const state_paths& paths;
  import_report& report;
  std::map<agent_id, fs::path> workspaces;

  /// The folder may be a copy of the one that the config was written for.
  fs::path locate(const std::string& written) const {
    const auto path =
        resolve_path(expand_variables(written, process_environment).text, paths.home, source.folder());
    const auto state = std::ranges::find(path, ".openclaw");
    if (state != path.end()) {
      auto moved = source.folder();
      for (auto part = std::next(state); part != path.end(); ++part) moved /= *part;
      if (fs::exists(moved)) return moved;
    }
    return fs::exists(path) ? path : source.folder() / path.filename();
  }

  /// A workspace inside OpenClaw's folder is copied. One elsewhere is the user's own, and is used where it
  /// is.
  void place_workspace(const std::string& id, const fs::path& folder, json::object& entry) {
    workspaces[{id}] = folder;
    if (is_within(folder, source.folder()))
      entry.stable_erase("workspace");
    else
      entry.emplace("workspace", folder.string());
  }

  void place_workspaces() {
    auto* defaults = object_at(config, {"agents", "defaults"});
    const auto shared = defaults ? text_at(*defaults, "workspace") : "";
    const auto root = shared.empty() ? source.folder() / "workspace" : locate(shared);
    const auto agents = agent_entries(config);
    for (const auto& [id, entry] : agents) {
      const auto written = text_at(*entry, "workspace");
      const auto own = shared.empty() ? source.folder() / ("workspace-" + id) : root / id;
      const bool has_root =
          agents.size() == 1 || (!fs::exists(own) && (id == "main" || flag_at(*entry, "default")));
      place_workspace(id, !written.empty() ? locate(written) : has_root ? root : own, *entry);
    }
    if (agents.empty()) workspaces[{"main"}] = root;
    if (defaults && is_within(root, source.folder())) defaults->stable_erase("workspace");
  }

  void take_credentials() {
    for (const auto& profile : source.credentials()) {
      const auto name = text_at(profile, "provider");
      const auto& key = value_at(profile, value_at(profile, "keyRef").is_null() ? "key" : "keyRef");
      if (text_at(profile, "type") != "api_key" || key.is_null())
        report.leave("the sign-in to {}: Holdfast needs an API key", name);
      else if (find_builtin_provider(name) || object_at(config, {"models", "providers", name}))
        section(section(section(config, "models"), "providers"), name).emplace("apiKey", key);
      else
        report.leave("the API key for {}, which models.providers does not define", name);
    }
  }

  static void tighten(json::object& exec, const std::string& security, bool always_ask) {
    const auto mode = text_at(exec, "mode");
    if (!mode.empty()) {
      exec.stable_erase("mode");
      exec["security"] = mode == "ask" || mode == "auto" ? "allowlist" : mode;
      exec["ask"] = mode == "ask" || mode == "auto" ? "on-miss" : "off";
    }
    if (security == "deny" || (security == "allowlist" && text_at(exec, "security") == "full"))
      exec["security"] = security;
    if (always_ask) exec["ask"] = "always";
  }

  /// OpenClaw applies the stricter of its config and its approvals file. Here the config alone decides.
  void take_exec_limits() {
    for (const auto& approvals : source.exec_approvals()) {
      std::vector<json::value> limits(1, value_at(approvals, "defaults"));
      if (const auto* agents = value_at(approvals, "agents").if_object())
        for (const auto& agent : *agents) limits.push_back(agent.value());
      for (const auto& limit : limits) take_exec_limit(limit);
    }
  }

  void take_exec_limit(const json::value& limit) {
    if (const auto count = list_at(limit, "allowlist").size())
      report.leave("{} approved commands: add those you still want to tools.exec.allowlist", count);
    const auto security = text_at(limit, "security");
    const bool always_ask = text_at(limit, "ask") == "always";
    if (security != "deny" && security != "allowlist" && !always_ask) return;
    tighten(section(section(config, "tools"), "exec"), security, always_ask);
    for (const auto& [id, entry] : agent_entries(config))
      if (auto* exec = object_at(*entry, {"tools", "exec"})) tighten(*exec, security, always_ask);
  }

  void drop_plugins() {
    if (const auto* entries = object_at(config, {"plugins", "entries"}))
      for (const auto& [name, entry] : *entries) {
        auto* channel = object_at(config, {"channels", name});
        if (!channel)
          report.leave("the plugin {}: Holdfast cannot run OpenClaw's plugins", std::string_view{name});
        if (channel && value_at(entry, "enabled") == false) (*channel)["enabled"] = false;
      }
    for (const auto* key : {"plugins", "meta", "wizard", "$schema"}) config.stable_erase(key);
  }
};

} // namespace

translated_config translate_config(const fs::path& file, openclaw_source& source, const state_paths& paths,
                                   import_report& report) {
  const bool exists = fs::exists(file);
  auto value = exists ? read_json5_file(file) : json::value(json::object{});
  inline_includes(value, file, 0);
  if (!value.is_object())
    throw command_failure(file.string() + " does not hold an object", exit_status::bad_config);
  translator steps{value.get_object(), source, paths, report};
  steps.place_workspaces();
  steps.take_credentials();
  steps.take_exec_limits();
  steps.drop_plugins();
  translate_mcp_servers(steps.config, report);
  return {or_fail(rewrite_json5(exists ? or_fail(read_config_file(file)) : "", steps.config)), steps.config,
          std::move(steps.workspaces)};
}

void merge_settings(json::object& ours, const json::object& theirs, const json::value& earlier,
                    std::vector<std::string>& conflicts, const std::string& path) {
  for (const auto& [key, value] : theirs) {
    const auto* found = earlier.is_object() ? earlier.get_object().if_contains(key) : nullptr;
    const auto offered = found ? *found : json::value();
    auto* own = ours.if_contains(key);
    const auto inner = json_reader{path}.path_of(key);
    if (!own && offered != value)
      ours[key] = value;
    else if (own && own->is_object() && value.is_object())
      merge_settings(own->get_object(), value.get_object(), offered, conflicts, inner);
    else if (own && *own != value)
      conflicts.push_back(inner);
  }
}

} // namespace holdfast
