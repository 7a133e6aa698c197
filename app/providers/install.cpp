#include "app/gateway/context.hpp"
#include "app/providers/model_host.hpp"

namespace holdfast {

void install_models(gateway_context& gateway) {
  auto& host = gateway.keep<model_host>(gateway.io, gateway.pool, gateway.http, gateway.config,
                                        attachment_store{gateway.paths.state});
  gateway.outside.models =
      gateway.on_loop([&host](model_request request) { host.handle(std::move(request)); });
}

} // namespace holdfast
