// The providers that need no more than a name, and usually a key in the environment.
#pragma once

#include <array>
#include <span>

#include "config/settings/models.hpp"

namespace holdfast {

struct builtin_provider {
  std::string_view name;
  /// At the host of `base_url`.
  model_api api;
  std::string_view base_url;
  /// The first that is set holds the key. Unused items are empty.
  std::array<std::string_view, 2> key_variables;
  /// Empty if there is none.
  std::string_view url_variable;
  /// Used if the config names no model. Empty if the user must choose.
  std::string_view default_model;
  /// Assumed of a model that the config does not list.
  int context_window;

  /// A local server needs no key.
  bool is_local() const { return base_url.starts_with("http://127.0.0.1"); }
};

/// In the order in which their keys are looked for.
std::span<const builtin_provider> list_builtin_providers();
const builtin_provider* find_builtin_provider(std::string_view name);

bool has_same_host(std::string_view left_url, std::string_view right_url);

/// The built-in provider that serves `base_url`, or else the one called `name`. Null if there is neither.
const builtin_provider* identify_provider(std::string_view name, std::string_view base_url);

} // namespace holdfast
