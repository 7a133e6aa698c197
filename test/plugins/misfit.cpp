// Shared objects that the gateway must refuse before it calls them.
#include <cstdint>
#include <cstdlib>

#ifndef no_entry
#ifdef old_version
constexpr std::uint32_t version = 1;
#else
constexpr std::uint32_t version = 3;
#endif

extern "C" [[gnu::visibility("default")]] const std::uint32_t holdfast_plugin_abi[] = {version, 0};

extern "C" [[gnu::visibility("default")]] void holdfast_plugin_set_up() {
  std::abort();
}
#endif
