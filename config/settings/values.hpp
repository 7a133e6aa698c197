// The kinds of value that settings are made of, beside bool, strings, enums, optionals, lists and maps.
//
// To support a key, add a member of the same name in snake_case to its struct and its describe list, and a
// row to docs/configuration.md. Add only what is acted on: an unknown key is reported, and a known one is
// not.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

/// Hidden in every view of the config, and kept from child processes. Empty if unset.
struct secret {
  std::string value;
};

/// Absolute once loaded: `~` is the home folder, and a relative path starts at the config file's folder.
struct path_setting {
  std::filesystem::path value;
};

/// A user's or a chat's id, which people write as a number or as a string.
struct id_setting {
  std::string value;
};

/// An http, https, ws or wss address, without a slash at its end. Empty if unset.
struct url_setting {
  std::string value;
};

/// A string such as "90s", "30m" or "24h".
struct duration_setting {
  duration value{};
};

/// A whole number from `Least` to `Most`.
template <int Least, int Most = 1'000'000'000>
struct bounded {
  int value = Least;
  operator int() const { return value; }
};

/// `true`, `false`, or an object with `enabled`.
struct switch_setting {
  bool enabled{};
};
BOOST_DESCRIBE_STRUCT(switch_setting, (), (enabled))

} // namespace holdfast
