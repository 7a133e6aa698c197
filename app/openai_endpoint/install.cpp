// The routes of the OpenAI-compatible endpoint.
#include <curl/curl.h>

#include "app/openai_endpoint/auxiliary_request.hpp"
#include "app/openai_endpoint/completion_service.hpp"
#include "app/openai_endpoint/model_names.hpp"
#include "app/server/cors.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_completion_body_bytes = 25 * 1024 * 1024;
constexpr std::string_view model_path_prefix = "/v1/models/";

std::string decode_path_segment(const std::string& segment) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded{
      curl_easy_unescape(nullptr, segment.c_str(), 0, &size), &curl_free};
  return valid_utf8({decoded.get(), static_cast<std::size_t>(size)});
}

json::object serialize_model(std::string_view name, wall_time created_at) {
  const auto created = std::chrono::floor<std::chrono::seconds>(created_at).time_since_epoch().count();
  return {{"id", name}, {"object", "model"}, {"created", created}, {"owned_by", "holdfast"}};
}

web_response make_model_list_response(const settings& config, wall_time created_at) {
  json::array models;
  for (const auto& name : list_model_names(config)) models.push_back(serialize_model(name, created_at));
  return json_response(200, {{"object", "list"}, {"data", std::move(models)}});
}

web_response make_model_response(const web_request& request, const settings& config, wall_time created_at) {
  const auto name = decode_path_segment(request.path.substr(model_path_prefix.size()));
  const auto agent = find_agent_for_model(name, config);
  return agent ? json_response(200, serialize_model(name, created_at))
               : make_rejection_response(agent.error());
}

template <class Handler>
void add_endpoint_route(gateway_context& gateway, const std::string& method, const std::string& path,
                        Handler handler) {
  gateway.routes.push_back({.method = method,
                            .path = path,
                            .max_body_bytes = max_completion_body_bytes,
                            .handle = [&gateway, handler](const web_request& request,
                                                          const std::shared_ptr<web_exchange>& exchange) {
                              if (gateway.config.get()->gateway.http.endpoints.chat_completions.enabled)
                                return handler(request, exchange);
                              exchange->respond(error_response(
                                  404,
                                  "this endpoint is off; set gateway.http.endpoints.chatCompletions.enabled "
                                  "to true in the config"));
                            }});
}

} // namespace

void install_openai_endpoint(gateway_context& gateway) {
  auto& completions = gateway.keep<completion_service>(gateway);
  gateway.on_event.add([&completions](const gateway_event& event) { completions.on_event(event); });

  const auto started_at = wall_now();
  add_endpoint_route(gateway, "POST", "/v1/chat/completions",
                     [&gateway, &completions](const web_request& http, const auto& exchange) {
                       auto request = parse_completion_request(http, *gateway.config.get());
                       if (!request) return exchange->respond(make_rejection_response(request.error()));
                       if (request->auxiliary)
                         return answer_auxiliary_request(gateway, std::move(*request), exchange);
                       completions.run_turn(std::move(*request), exchange);
                     });
  add_endpoint_route(gateway, "GET", "/v1/models",
                     [&gateway, started_at](const web_request& /*http*/, const auto& exchange) {
                       exchange->respond(make_model_list_response(*gateway.config.get(), started_at));
                     });
  add_endpoint_route(gateway, "GET", fmt::format("{}*", model_path_prefix),
                     [&gateway, started_at](const web_request& http, const auto& exchange) {
                       exchange->respond(make_model_response(http, *gateway.config.get(), started_at));
                     });
  add_endpoint_route(gateway, "POST", "/v1/responses", [](const web_request& /*http*/, const auto& exchange) {
    exchange->respond(make_permanent_error_response(404, "unsupported_api",
                                                    "the Responses API is not supported; set the client to "
                                                    "Chat Completions (POST /v1/chat/completions)"));
  });
  gateway.routes.push_back(make_preflight_route("/v1/*"));
}

} // namespace holdfast
