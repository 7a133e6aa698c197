#include "app/plugins/loader.hpp"

#include <dlfcn.h>

#include "actors/plugins/manifest.hpp"
#include "config/resolve.hpp"
#include "config/schema.hpp"

namespace holdfast {

namespace {

/// It is never closed: threads, exceptions and callbacks may refer to its code until the process ends.
std::function<void(plugin&)> open_shared_object(const std::string& name, const std::filesystem::path& file) {
  void* object = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!object) throw plugin_error(name, dlerror());
  const auto* abi = static_cast<const plugin_abi*>(dlsym(object, "holdfast_plugin_abi"));
  auto* set_up = reinterpret_cast<void (*)(plugin&)>(dlsym(object, "holdfast_plugin_set_up"));
  if (!abi || !set_up) throw plugin_error(name, fmt::format("{} lacks HOLDFAST_PLUGIN", file.string()));
  if (abi->version != current_plugin_abi.version)
    throw plugin_error(name, fmt::format("{} was built for ABI version {}, and this gateway has version {}; "
                                         "build it again with this release's SDK",
                                         file.string(), abi->version, current_plugin_abi.version));
  if (abi->layout != current_plugin_abi.layout)
    throw plugin_error(name, fmt::format("{} lays the SDK's types out in another way; build it again with "
                                         "this release's SDK, the same Boost and libstdc++'s default ABI",
                                         file.string()));
  return set_up;
}

/// OpenClaw's config has entries for its channels and providers, which are plugins there.
bool is_built_in(const std::string& name) {
  return find_builtin_provider(name) || std::ranges::count(channel_names(), name) > 0;
}

} // namespace

std::vector<linked_plugin>& linked_plugins() {
  static std::vector<linked_plugin> plugins;
  return plugins;
}

std::vector<plugin_source> find_plugins(const plugins_settings& wanted,
                                        std::span<const linked_plugin> linked) {
  std::vector<plugin_source> found;
  if (!wanted.enabled) return found;
  auto entries = wanted.entries;
  for (const auto& one : linked) entries.try_emplace(one.name);
  for (auto& [name, entry] : entries) {
    if (!entry.enabled) continue;
    const auto copies = std::ranges::count(linked, name, &linked_plugin::name) + (entry.path ? 1 : 0);
    if (copies == 0 && is_built_in(name)) continue;
    if (copies == 0)
      throw plugin_error(name, fmt::format("set plugins.entries.{0}.path to its shared object, or "
                                           "plugins.entries.{0}.enabled to false",
                                           name));
    if (copies > 1) throw plugin_error(name, "another plugin of that name is linked in");
    found.push_back({name,
                     entry.path ? open_shared_object(name, entry.path->value)
                                : std::ranges::find(linked, name, &linked_plugin::name)->set_up,
                     std::move(entry.config)});
  }
  return found;
}

result<done> check_plugins(const plugins_settings& wanted) try {
  find_plugins(wanted, linked_plugins());
  return done{};
} catch (const plugin_error& fault) {
  return failure(error_code::invalid, fault.what());
}

} // namespace holdfast
