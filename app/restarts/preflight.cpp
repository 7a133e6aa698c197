#include "app/restarts/preflight.hpp"

#include "app/restarts/installed_program.hpp"
#include "app/restarts/live_config.hpp"

namespace holdfast {

void check_restart(gateway_context& gateway, sink<result<std::optional<std::string>>> then) {
  gateway.pool.run(
      [paths = gateway.paths, text = gateway.get<live_config>().text(),
       program = gateway.get<installed_program>()]() -> result<std::optional<std::string>> {
        if (const auto loaded = reload_settings(paths, text); !loaded)
          return failure(error_code::invalid,
                         "the gateway keeps running, since it could not start with this config: " +
                             loaded.error().message);
        if (!program.replaced()) return std::nullopt;
        return program.check(paths);
      },
      std::move(then));
}

} // namespace holdfast
