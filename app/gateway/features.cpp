#include "app/gateway/context.hpp"

namespace holdfast {

#define FEATURE(name) void install_##name(gateway_context&);
#include "app/gateway/features.def"
#undef FEATURE

std::vector<feature> built_in_features() {
  return {
#define FEATURE(name) install_##name,
#include "app/gateway/features.def"
#undef FEATURE
  };
}

} // namespace holdfast
