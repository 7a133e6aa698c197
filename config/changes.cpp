#include "config/changes.hpp"

#include "config/json5_edit.hpp"
#include "config/schema.hpp"

namespace holdfast {

namespace {

/// Everything else is read afresh each time that it is needed.
constexpr std::string_view read_at_start[] = {"gateway.port",
                                              "gateway.bind",
                                              "gateway.customBindHost",
                                              "gateway.auth.",
                                              "gateway.controlUi.enabled",
                                              "channels.",
                                              "mcp.",
                                              "plugins.",
                                              "logging."};

const json::value& member_of(const json::value& parent, std::string_view key) {
  static const json::value none;
  const auto* member = parent.is_object() ? parent.get_object().if_contains(key) : nullptr;
  return member ? *member : none;
}

void collect_differences(const json::value& before, const json::value& after, const std::string& path,
                         std::vector<std::string>& keys) {
  if (before == after) return;
  if (!before.is_object() || !after.is_object()) return keys.push_back(path);
  std::set<std::string> names;
  for (const auto* side : {&before, &after})
    for (const auto& member : side->get_object()) names.emplace(member.key());
  for (const auto& name : names)
    collect_differences(member_of(before, name), member_of(after, name), json_reader{path}.path_of(name),
                        keys);
}

/// Its steps throw an `error`.
struct patcher {
  std::string text;
  environment variables;
  std::vector<std::string> keys;

  /// `wanted`, but with what is `written` wherever that means the same or `wanted` hides it.
  json::value keeping_references(json::value wanted, const json::value& written) const {
    if (wanted == json::value(redacted_text)) return written;
    if (written.is_string() && wanted == json::value(expand_variables(written.get_string(), variables).text))
      return written;
    if (auto* members = wanted.if_object())
      for (auto& member : *members)
        member.value() = keeping_references(member.value(), member_of(written, member.key()));
    if (auto* list = wanted.if_array()) {
      const auto* old = written.if_array();
      // An item's secret can only be found by its place.
      if ((!old || old->size() != list->size()) && json::serialize(*list).contains(redacted_text))
        throw error{error_code::invalid,
                    fmt::format("{} holds a hidden value, so its length cannot change unless "
                                "every value is given",
                                fmt::join(keys, "."))};
      for (std::size_t index = 0; old && index < std::min(list->size(), old->size()); ++index)
        (*list)[index] = keeping_references((*list)[index], (*old)[index]);
    }
    return wanted;
  }

  void set(const json::value& value) {
    auto edited = edit_json5(std::move(text), keys, value);
    if (!edited)
      throw error{error_code::invalid, "the patch cannot be applied at line " + edited.error().message};
    text = std::move(*edited);
  }

  void apply(const json::object& patch, const json::value& written) {
    for (const auto& member : patch) {
      keys.emplace_back(member.key());
      const auto& old = member_of(written, member.key());
      if (const auto* inner = member.value().if_object()) {
        if (!old.is_object()) set(json::object{});
        apply(*inner, old);
      } else if (const auto wanted = keeping_references(member.value(), old); wanted != old) {
        set(wanted);
      }
      keys.pop_back();
    }
  }
};

} // namespace

json::object redacted_view(const settings& values) {
  return encode_settings(values, secrecy::hidden);
}

result<json::value> setting_at(const json::value& view, std::string_view path) {
  if (path.starts_with('.')) path.remove_prefix(1);
  if (path.empty()) return view;
  // A key can hold dots, as model names do, so each one is tried.
  const auto follow = [&](const std::string& step, const json::value& item) -> result<json::value> {
    const bool fits = path == step || path.starts_with(step + '.') || path.starts_with(step + '[');
    return fits ? setting_at(item, path.substr(step.size())) : failure(error_code::not_found, {});
  };
  if (const auto* members = view.if_object())
    for (const auto& member : *members)
      if (auto found = follow(member.key(), member.value())) return found;
  for (std::size_t index = 0; view.is_array() && index < view.get_array().size(); ++index)
    for (const auto& step : {fmt::format("[{}]", index), std::to_string(index)})
      if (auto found = follow(step, view.get_array()[index])) return found;
  return failure(error_code::not_found, fmt::format("{} is not set, or is not a setting", path));
}

settings_change compare_settings(const settings& before, const settings& after) {
  settings_change change;
  collect_differences(encode_settings(before, secrecy::shown), encode_settings(after, secrecy::shown), {},
                      change.keys);
  // The order of these members can choose the default agent, and objects are equal in any order.
  if (change.keys.empty() && before.default_agent != after.default_agent)
    change.keys.emplace_back("agents.entries");
  change.needs_restart = std::ranges::any_of(change.keys, [](const std::string& key) {
    return std::ranges::any_of(read_at_start, [&](auto start) { return key.starts_with(start); });
  });
  return change;
}

result<loaded_settings> patch_settings(std::string text, const json::object& patch, const state_paths& paths,
                                       const environment& variables) {
  const auto document = parse_json5(text);
  if (!document || !document->value.is_object()) return parse_settings(std::move(text), paths, variables);
  const auto all_variables = config_environment(document->value, paths, variables);
  if (!all_variables) return std::unexpected{all_variables.error()};
  try {
    patcher edits{std::move(text), *all_variables};
    edits.apply(patch, document->value);
    return parse_settings(std::move(edits.text), paths, variables);
  } catch (const error& fault) {
    return std::unexpected{fault};
  }
}

} // namespace holdfast
