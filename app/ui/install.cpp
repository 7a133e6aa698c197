// Serves the Control UI, and signs a browser in.
#include <unistd.h>

#include "app/gateway/context.hpp"
#include "app/gateway/credentials.hpp"
#include "app/io/files.hpp"
#include "app/server/listener.hpp"
#include "app/ui/page_files.hpp"
#include "app/ui/sign_in_codes.hpp"
#include "config/settings.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::string media_type_of(std::string_view name) {
  if (name.ends_with(".svg")) return "image/svg+xml";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

/// The files hold nothing of this gateway, so they need no token.
route route_for(const page_file& file) {
  return {.method = "GET",
          .path = file.name == "index.html" ? "/" : fmt::format("/{}", file.name),
          .access = route_access::open,
          .handle = [&file](const web_request&, const std::shared_ptr<web_exchange>& exchange) {
            exchange->respond({.content_type = media_type_of(file.name),
                               .body = std::string{file.bytes},
                               .headers = {{"Content-Security-Policy", content_policy},
                                           {"Cross-Origin-Opener-Policy", "same-origin"},
                                           {"Referrer-Policy", "same-origin"},
                                           {"Cache-Control", "no-cache"}}});
          }};
}

void trade_code(gateway_context& gateway, const web_request& request,
                const std::shared_ptr<web_exchange>& exchange) {
  if (!gateway.get<sign_in_codes>().redeem(request.body, std::chrono::steady_clock::now()))
    return exchange->respond(error_response(403, "that link has expired, or has been used"));
  gateway.pool.run([config = gateway.config.get()] { return find_token(*config); },
                   [exchange](const result<std::string>& token) {
                     auto response = token ? json_response(200, json::object{{"token", *token}})
                                           : error_response(500, token.error().message);
                     response.headers.emplace_back("Cache-Control", "no-store");
                     exchange->respond(std::move(response));
                   });
}

void announce(gateway_context& gateway) {
  const auto& authority = gateway.get<local_address>().authority;
  // Any other output is likely to be kept in a log.
  if (::isatty(STDOUT_FILENO) == 0)
    return log_scope{"control-ui"}.info("at http://{}/; `holdfast dashboard` prints a link that signs in",
                                        authority);
  const auto code = gateway.get<sign_in_codes>().issue(std::chrono::steady_clock::now());
  write_all(
      STDOUT_FILENO,
      fmt::format("\n  Control UI: {}\n  The link signs in once. `holdfast dashboard` prints another.\n\n",
                  sign_in_link("ws://" + authority, code)));
}

} // namespace

void install_control_ui(gateway_context& gateway) {
  const bool enabled = gateway.config.get()->gateway.control_ui.enabled;
  auto& codes = gateway.keep<sign_in_codes>();
  gateway.methods.add<no_params>(
      "dashboard.code", scope::admin, [&codes, enabled](no_params, const method_call& call) {
        if (!enabled)
          return call.refuse({error_code::invalid, "the Control UI is off; set gateway.controlUi.enabled"});
        call.answer({{"code", codes.issue(std::chrono::steady_clock::now())},
                     {"expiresInMs", to_json(sign_in_codes::lifetime)}});
      });
  if (!enabled) return;
  for (const auto& file : page_files()) gateway.routes.push_back(route_for(file));
  gateway.routes.push_back({.method = "POST",
                            .path = "/sign-in",
                            .access = route_access::open,
                            .max_body_bytes = 256,
                            .handle = std::bind_front(trade_code, std::ref(gateway))});
  gateway.on_started.add([&gateway] { announce(gateway); });
}

} // namespace holdfast
