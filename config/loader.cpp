#include "config/loader.hpp"

#include <cstring>
#include <fstream>

#include "config/dialect.hpp"
#include "config/json5.hpp"
#include "config/resolve.hpp"
#include "config/restrictions.hpp"
#include "config/schema.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t max_file_bytes = 4 * 1024 * 1024;

/// `{source: "env", id: "NAME"}` is another way to write "${NAME}".
std::optional<std::string> as_reference(const json::value& value) {
  const auto* members = value.if_object();
  if (!members || !members->contains("source") || !members->contains("id")) return std::nullopt;
  if (members->at("source") != "env" || !members->at("id").is_string()) return std::nullopt;
  return fmt::format("${{{}}}", members->at("id").get_string().c_str());
}

/// One reading of one text.
class loader {
 public:
  loader(std::string_view text, json5_document document, const state_paths& paths, environment variables)
      : text_(text), config_(std::move(document.value)), variables_(std::move(variables)) {
    reader_.paths = paths;
    expand(config_, document.place);
  }

  result<loaded_settings> load() {
    auto translated = config_.get_object();
    auto ignored = translate_dialect(translated);
    if (auto* env = object_at(translated, {"env"})) env->erase("vars");
    if (auto* env = object_at(translated, {"env"}); env && env->empty()) translated.erase("env");

    loaded_settings loaded{.values = decode_settings(reader_, translated)};
    if (reader_.failed) return refuse({reader_.failed->path, "must be " + reader_.failed->expected});
    for (const auto& path : reader_.unknown) {
      const auto [first, last] = keys_.equal_range(path);
      for (const auto& [same, key] : std::ranges::subrange(first, last))
        ignored.push_back({path, is_in_idle_channel(loaded.values, path) ? json::value() : *key.value});
    }
    std::ranges::sort(ignored, {}, [&](const ignored_key& key) { return offset_of(key.path); });
    if (const auto refusal = refusal_for(ignored); !refusal.empty())
      return failure(error_code::invalid, refusal);
    if (const auto token = reader_.expansions.find("gateway.auth.token");
        token != reader_.expansions.end() && !token->second.unset.empty())
      return refuse({token->first,
                     fmt::format("needs the variable {}, which is not set", token->second.unset.front())});

    loaded.warnings = warnings_for(ignored);
    loaded.values.paths = reader_.paths;
    reader_.secrets.erase("");
    loaded.values.secrets.assign(reader_.secrets.begin(), reader_.secrets.end());
    if (const auto fault = resolve_settings(loaded.values, translated, variables_, loaded.warnings))
      return refuse(*fault);
    return loaded;
  }

 private:
  struct written_key {
    std::size_t offset;
    const json::value* value;
  };

  /// Replaces the references, and notes where each key is.
  void expand(json::value& value, const json5_place& place) {
    const auto path = reader_.path;
    keys_.emplace(path, written_key{place.start, &value});
    if (const auto reference = as_reference(value)) value = *reference;
    if (value.is_string()) expand_string(value);
    for (std::size_t index = 0; value.is_structured() && index < place.children.size(); ++index) {
      auto* member = value.is_object() ? value.get_object().begin() + index : nullptr;
      reader_.path = reader_.path_of(member ? std::string{member->key()} : fmt::format("[{}]", index));
      expand(member ? member->value() : value.get_array()[index], place.children[index]);
      reader_.path = path;
    }
  }

  void expand_string(json::value& value) {
    auto expanded = expand_variables(value.get_string(), variables_);
    value = expanded.text;
    const auto key = reader_.path.substr(reader_.path.rfind('.') + 1);
    // An MCP server's `auth` selects a method. As a secret, "oauth" would be redacted from every log line.
    const bool is_secret = names_a_secret(key) && !(key == "auth" && enum_named<mcp_auth>(expanded.text));
    if (is_secret && expanded.unset.empty()) reader_.secrets.insert(expanded.text);
    for (const auto& [name, part] : expanded.used)
      if (is_secret || names_a_secret(name)) reader_.secrets.insert(part);
    if (!expanded.used.empty() || !expanded.unset.empty())
      reader_.expansions[reader_.path] = std::move(expanded);
  }

  static bool is_in_idle_channel(const settings& values, std::string_view path) {
    return std::ranges::any_of(channel_names(), [&](const std::string& name) {
      return path.starts_with("channels." + name + '.') && !enabled_channels(values).contains(name);
    });
  }

  /// Of the key, or else of the nearest one above it that is written.
  std::size_t offset_of(std::string path) const {
    while (!keys_.contains(path)) {
      const auto cut = path.find_last_of(".[");
      path.resize(cut == std::string::npos ? 0 : cut);
    }
    return keys_.find(path)->second.offset;
  }

  std::string describe(const config_fault& fault) const {
    return fmt::format("{}:{}: {} {}", reader_.paths.config.string(), line_at(text_, offset_of(fault.path)),
                       fault.path, fault.complaint);
  }

  std::unexpected<error> refuse(const config_fault& fault) const {
    return failure(error_code::invalid, describe(fault));
  }

  std::string refusal_for(const std::vector<ignored_key>& ignored) const {
    std::vector<std::string> lines;
    for (const auto& key : ignored)
      for (const auto& path : restrictions_in(key.path, key.value))
        lines.push_back(describe(
            {path,
             path.ends_with("$include")
                 ? "is not supported, and the included file may hold restrictions; paste its content here"
                 : "is a restriction that Holdfast cannot enforce; remove it to run without it"}));
    return fmt::to_string(fmt::join(lines, "\n"));
  }

  std::vector<std::string> warnings_for(const std::vector<ignored_key>& ignored) const {
    std::vector<std::string> warnings;
    std::vector<std::string_view> paths;
    std::ranges::transform(ignored, std::back_inserter(paths), &ignored_key::path);
    if (!paths.empty())
      warnings.push_back(fmt::format("{}: Holdfast does not act on these keys: {}",
                                     reader_.paths.config.string(), fmt::join(paths, ", ")));
    for (const auto& [path, expanded] : reader_.expansions)
      if (!expanded.unset.empty())
        warnings.push_back(
            describe({path, fmt::format("needs the variable {}, which is not set", expanded.unset.front())}));
    return warnings;
  }

  std::string_view text_;
  json::value config_;
  environment variables_;
  settings_reader reader_;
  /// By path. A key with a dot in it can share its path with another.
  std::multimap<std::string, written_key> keys_;
};

std::unexpected<error> fault_in(const fs::path& file, const error& fault) {
  return failure(error_code::invalid, file.string() + ':' + fault.message);
}

} // namespace

result<std::string> read_config_file(const fs::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{std::fopen(file.c_str(), "rbe"), &std::fclose};
  std::string text;
  std::array<char, 16 * 1024> chunk{};
  while (stream && !std::feof(stream.get()) && !std::ferror(stream.get()) && text.size() <= max_file_bytes)
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream.get()));
  if (!stream || std::ferror(stream.get())) {
    const int cause = errno;
    return failure(cause == ENOENT ? error_code::not_found : error_code::invalid,
                   fmt::format("{}: cannot be read: {}", file.string(), std::strerror(cause)));
  }
  if (text.size() > max_file_bytes)
    return failure(error_code::invalid, file.string() + ": is larger than 4 MiB");
  return text;
}

result<environment> config_environment(const json::value& config, const state_paths& paths,
                                       const environment& variables) {
  const auto file = env_file(paths);
  const auto text = read_config_file(file);
  if (!text && text.error().code != error_code::not_found) return std::unexpected{text.error()};
  auto more = parse_env_file(text.value_or(""));
  if (!more) return fault_in(file, more.error());
  json::error_code missing;
  if (const auto* inline_variables = config.find_pointer("/env/vars", missing);
      inline_variables && inline_variables->is_object())
    for (const auto& member : inline_variables->get_object())
      if (const auto* value = member.value().if_string())
        if (auto expanded = expand_variables(*value, variables); expanded.unset.empty())
          more->emplace(member.key(), std::move(expanded.text));
  return [variables, more = std::move(*more)](const std::string& name) -> std::optional<std::string> {
    if (auto value = variables(name)) return value;
    const auto found = more.find(name);
    if (found == more.end() || found->second.empty()) return std::nullopt;
    return found->second;
  };
}

result<loaded_settings> parse_settings(std::string text, const state_paths& paths,
                                       const environment& variables) {
  auto document = parse_json5(text);
  if (!document) return fault_in(paths.config, document.error());
  if (!document->value.is_object() || as_reference(document->value))
    return fault_in(paths.config, {.message = fmt::format("{}: the config must be an object, in braces",
                                                          line_at(text, document->place.begin))});
  auto all_variables = config_environment(document->value, paths, variables);
  if (!all_variables) return std::unexpected{all_variables.error()};
  auto loaded = loader{text, std::move(*document), paths, std::move(*all_variables)}.load();
  if (loaded) loaded->text = std::move(text);
  return loaded;
}

result<loaded_settings> load_settings(const state_paths& paths, const environment& variables) {
  auto text = read_config_file(paths.config);
  // More likely a save that failed than a wish to drop every restriction.
  if (text && trim(*text).empty())
    return fault_in(paths.config, {.message = "1: the file is empty; write {} in it for the defaults"});
  if (text) return parse_settings(std::move(*text), paths, variables);
  // A link whose target has gone is a config that cannot be read, not the lack of one.
  if (text.error().code == error_code::not_found && !paths.config_required && !fs::is_symlink(paths.config))
    return parse_settings({}, paths, variables);
  return failure(error_code::invalid, text.error().message);
}

} // namespace holdfast
