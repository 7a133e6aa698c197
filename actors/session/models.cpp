#include "actors/session/models.hpp"

namespace holdfast {

std::optional<std::int64_t> window_of(const policy& config, const std::string& model) {
  if (const auto listed = config.context_windows.find(model); listed != config.context_windows.end())
    return listed->second;
  const auto slash = model.find('/');
  if (slash == std::string::npos || slash + 1 == model.size()) return std::nullopt;
  const auto provider = config.open_providers.find(model.substr(0, slash));
  return provider == config.open_providers.end() ? std::nullopt : std::optional{provider->second};
}

} // namespace holdfast
