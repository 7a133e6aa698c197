// Repairs for errors that name their cause.
#pragma once

#include "app/providers/request_repair.hpp"

namespace holdfast {

struct repair_rule {
  /// The error must mention one of these, which are separated by `|`.
  std::string_view phrases;
  void (*apply)(request_options& options, const rejected_request& request);
  /// Other rules apply once in a call, so that two cannot undo each other.
  bool is_repeatable{};
};

/// Where several match, the first that changes the request is used.
std::span<const repair_rule> list_repair_rules();

} // namespace holdfast
