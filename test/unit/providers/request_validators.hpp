// Each family's documented rules for a request, stated apart from the profiles that are meant to satisfy
// them.
#pragma once

#include "config/settings/models.hpp"

namespace holdfast {

struct provider_family {
  std::string model;
  model_api api{};
  std::string call_id_pattern = ".+";
  bool allows_later_system_messages = true;
  bool requires_alternation{};
  bool requires_reasoning_content{};
  bool requires_thought_signature{};
  bool requires_schema_types{};
  bool allows_pdf = true;
};

const std::vector<provider_family>& list_provider_families();

/// Throws `std::runtime_error` with the first rule that `body` breaks.
void validate_request(const provider_family& family, const json::value& body);

} // namespace holdfast
