#include "config/schema.hpp"

#include "config/changes.hpp"
#include "messages/duration_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Settings are only ever decoded by `decode_settings`.
settings_reader& context_of(json_reader& reader) {
  return static_cast<settings_reader&>(reader);
}

const expansion* expansion_at(json_reader& reader) {
  const auto& expansions = context_of(reader).expansions;
  const auto found = expansions.find(reader.path);
  return found == expansions.end() ? nullptr : &found->second;
}

/// For a path or an address, where a literal `${NAME}` would quietly name the wrong thing.
std::string resolved_text(json_reader& reader, const json::value& from) {
  std::string text;
  decode(reader, from, text);
  if (const auto* expanded = expansion_at(reader); expanded && !expanded->unset.empty())
    reader.fail(fmt::format("complete, but the variable {} is not set", expanded->unset.front()));
  return text;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
}

/// Headers and environments hold ordinary values too, which are no reason to withhold a variable.
void note_secret(json_reader& reader, const std::string& value) {
  const auto& path = reader.path;
  const bool mixed = path.contains(".env.") || path.contains(".headers.");
  auto& secrets = context_of(reader).secrets;
  const bool certain = !mixed || names_a_secret(path.substr(path.rfind('.') + 1));
  if (certain) secrets.insert(value);
  if (certain && value.starts_with("Bearer ")) secrets.insert(value.substr(7));
  if (const auto* expanded = expansion_at(reader))
    for (const auto& [name, part] : expanded->used)
      if (certain || (part.size() >= 16 && !part.starts_with('/'))) secrets.insert(part);
}

} // namespace

void decode(json_reader& reader, const json::value& from, secret& into) {
  decode(reader, from, into.value);
  // A reference that stayed unresolved is public, so it must never serve as a secret.
  if (const auto* expanded = expansion_at(reader); expanded && !expanded->unset.empty()) into.value.clear();
  if (!reader.path.contains(".env.")) {
    into.value = std::string{trim(into.value)};
    if (has_control_character(into.value)) reader.fail("one line of text");
  }
  note_secret(reader, into.value);
}

void decode(json_reader& reader, const json::value& from, path_setting& into) {
  const auto text = resolved_text(reader, from);
  if (text.empty() || has_control_character(text)) return reader.fail("a path");
  const auto& paths = context_of(reader).paths;
  into.value = resolve_path(text, paths.home, paths.config.parent_path());
}

void decode(json_reader& reader, const json::value& from, id_setting& into) {
  if (from.is_int64() || from.is_uint64())
    into.value = json::serialize(from);
  else if (from.is_string())
    into.value = trim(from.get_string());
  else
    reader.fail("an id, as a string or a whole number");
}

void decode(json_reader& reader, const json::value& from, url_setting& into) {
  into.value = trim(resolved_text(reader, from));
  while (into.value.ends_with('/')) into.value.pop_back();
  const auto scheme = lowercase(into.value.substr(0, into.value.find("://")));
  const bool known = scheme == "http" || scheme == "https" || scheme == "ws" || scheme == "wss";
  if (!known || scheme.size() == into.value.size() || has_control_character(into.value) ||
      into.value.contains(' '))
    reader.fail("an address such as https://example.com/v1");
}

void decode(json_reader& reader, const json::value& from, duration_setting& into) {
  const std::string_view text = from.is_string() ? std::string_view{from.get_string()} : "";
  const auto parsed = parse_duration(text);
  if (!parsed || std::isdigit(static_cast<unsigned char>(text.back())))
    return reader.fail(R"(a duration such as "90s", "30m" or "24h")");
  into.value = *parsed;
}

void decode(json_reader& reader, const json::value& from, profile_overrides& into) {
  model_profile validated;
  decode(reader, from, validated);
  if (from.is_object()) into.values = from.get_object();
}

template <class Switch>
void decode_switch(json_reader& reader, const json::value& from, Switch& into) {
  if (from.is_bool())
    into.enabled = from.get_bool();
  else if (from.is_object())
    decode<Switch>(reader, from, into);
  else
    reader.fail("true, false or an object with `enabled`");
}

void decode(json_reader& reader, const json::value& from, switch_setting& into) {
  decode_switch(reader, from, into);
}

void decode(json_reader& reader, const json::value& from, code_mode_settings& into) {
  decode_switch(reader, from, into);
}

void decode(json_reader& reader, const json::value& from, model_choice& into) {
  if (from.is_string())
    into.primary = from.get_string();
  else if (from.is_object())
    decode<model_choice>(reader, from, into);
  else
    reader.fail(R"("provider/model", or an object with `primary` and `fallbacks`)");
}

template <int Least, int Most>
void decode(json_reader& reader, const json::value& from, bounded<Least, Most>& into) {
  // A variable can only give text.
  const auto number = from.is_string() && expansion_at(reader)
                          ? parse_json(resolved_text(reader, from)).value_or(from)
                          : from;
  json::error_code failed;
  const auto value = number.template to_number<int>(failed);
  if (failed || value < Least || value > Most)
    return reader.fail(fmt::format("a whole number from {} to {}", Least, Most));
  into.value = value;
}

namespace {

/// Enums are written with hyphens, as in OpenClaw, where `message_tool` is the exception.
std::string hyphenated(std::string names) {
  if (!names.contains("message_tool")) std::ranges::replace(names, '_', '-');
  return names;
}

struct encoder {
  const settings& values;
  secrecy secrets;

  json::value hidden_if(bool is_secret, std::string_view text) const {
    return json::string{is_secret && secrets == secrecy::hidden ? redacted_text : text};
  }

  json::value operator()(const std::string& text) const {
    return hidden_if(values.reveals_secret(text), text);
  }
  json::value operator()(const path_setting& path) const {
    return json::string{valid_utf8(path.value.string())};
  }
  json::value operator()(const id_setting& id) const { return json::string{id.value}; }
  json::value operator()(const duration_setting& time) const {
    return json::string{duration_text(time.value)};
  }
  json::value operator()(const json::object& members) const { return free_form(members, false); }

  json::value operator()(const profile_overrides& overrides) const { return overrides.values; }

  json::value operator()(const secret& text) const {
    return text.value.empty() ? json::value() : hidden_if(true, text.value);
  }

  json::value operator()(const url_setting& url) const {
    if (url.value.empty()) return {};
    return hidden_if(url.value.find_first_of("@?") != std::string::npos || values.reveals_secret(url.value),
                     url.value);
  }

  /// A command's arguments can hold `--token VALUE` or `--token=VALUE`.
  json::value operator()(const std::vector<std::string>& words) const {
    json::array list;
    bool after_flag = false;
    for (const auto& word : words) {
      const auto equals = word.find('=');
      const bool named = names_a_secret(word.substr(0, equals));
      list.push_back(hidden_if(
          after_flag || (named && equals != std::string::npos) || values.reveals_secret(word), word));
      after_flag = named && word.starts_with('-') && equals == std::string::npos;
    }
    return list;
  }

  json::value free_form(json::value value, bool is_secret) const {
    if (const auto* text = value.if_string())
      return hidden_if(is_secret || values.reveals_secret(*text), *text);
    if (auto* list = value.if_array())
      for (auto& item : *list) item = free_form(item, is_secret);
    if (auto* members = value.if_object())
      for (auto& member : *members)
        member.value() = free_form(member.value(), is_secret || names_a_secret(member.key()));
    return value;
  }

  template <int Least, int Most>
  json::value operator()(const bounded<Least, Most>& number) const {
    return number.value;
  }

  template <class T>
  json::value operator()(const std::optional<T>& value) const {
    return value ? (*this)(*value) : json::value();
  }

  template <class T>
  json::value operator()(const std::vector<T>& items) const {
    json::array list;
    for (const auto& item : items) list.push_back((*this)(item));
    return list;
  }

  template <class T>
  json::value operator()(const std::map<std::string, T>& items) const {
    json::object members;
    for (const auto& [key, item] : items) members.emplace(key, (*this)(item));
    return members;
  }

  template <class T>
  json::value operator()(const T& value) const {
    if constexpr (described_struct<T>) {
      json::object members;
      boost::mp11::mp_for_each<members_of<T>>([&](auto member) {
        if (auto encoded = (*this)(value.*member.pointer); !encoded.is_null())
          members.emplace(key_of(member), std::move(encoded));
      });
      return members;
    } else if constexpr (described_enum<T>) {
      return json::string{hyphenated(std::string{name_of(value)})};
    } else {
      return to_json(value);
    }
  }
};

/// Calls `visit` with the key and the settings of each adapter.
template <class Visit>
void for_each_channel(const channels_settings& channels, Visit visit) {
  boost::mp11::mp_for_each<members_of<channels_settings>>([&](auto member) {
    if constexpr (requires { (channels.*member.pointer)->enabled; })
      visit(key_of(member), channels.*member.pointer);
  });
}

} // namespace

settings decode_settings(settings_reader& reader, const json::value& from) {
  settings values;
  decode(reader, from, values);
  if (reader.failed && reader.failed->expected.starts_with("one of "))
    reader.failed->expected = hyphenated(reader.failed->expected);
  return values;
}

json::object encode_settings(const settings& values, secrecy secrets) {
  return encoder{values, secrets}(values).as_object();
}

std::vector<std::string> channel_names() {
  std::vector<std::string> names;
  for_each_channel({}, [&](const std::string& name, const auto& /*channel*/) { names.push_back(name); });
  return names;
}

std::set<std::string> enabled_channels(const settings& values) {
  std::set<std::string> names;
  for_each_channel(values.channels, [&](const std::string& name, const auto& channel) {
    if (channel && channel->enabled) names.insert(name);
  });
  return names;
}

} // namespace holdfast
