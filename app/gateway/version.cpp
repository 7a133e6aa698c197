#include "app/gateway/version.hpp"

namespace holdfast {

std::string_view program_version() {
  return HOLDFAST_VERSION;
}

} // namespace holdfast
