#pragma once

#include <string>

#include "messages/policy.hpp"

namespace holdfast {

struct permission {
  enum class verdict { allow, ask, deny };
  verdict outcome{};
  /// For `deny`, the reason that the model gets. For `ask`, exactly what is to be approved, as a person
  /// reads it; an `allow-always` covers later calls with the same text.
  std::string text;
  /// For `ask`: whether an `allow-always` may answer it.
  bool grantable{};
};

/// Whether a call, whose arguments fit its schema, may run.
permission permission_for(const exec_policy& exec, std::string_view handler, const json::value& arguments);

} // namespace holdfast
