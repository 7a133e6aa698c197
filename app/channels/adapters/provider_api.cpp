#include "app/channels/adapters/provider_api.hpp"

#include "app/channels/text/replaced.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_detail_bytes = 300;
constexpr duration usual_rate_pause = 1s;
constexpr duration download_patience = 1min;

send_result result_of(const incoming_response& response) {
  const auto status = response.status;
  // Once the operator has mended the token, the message can go.
  if (status == 401 || status == 408 || status == 429) return send_result::not_sent;
  // A proxy also answers 502, 503 or 504 when the server behind it has taken the request and then failed.
  if (status == 503 && response.retry_after()) return send_result::not_sent;
  if (status >= 500) return send_result::unconfirmed;
  return status == 403 || status == 404 || status == 410 ? send_result::no_such_chat : send_result::rejected;
}

api_answer answer_from(http_outcome outcome) {
  if (!outcome)
    return {.fault =
                send_verdict{outcome.error().maybe_sent ? send_result::unconfirmed : send_result::not_sent,
                             outcome.error().message}};
  api_answer answer{.response = std::move(*outcome)};
  const auto& response = answer.response;
  answer.body = parse_json(response.body).value_or(json::value());
  if (!response.ok())
    answer.fault =
        send_verdict{result_of(response), fmt::format("HTTP {}", response.status),
                     response.retry_after().value_or(response.status == 429 ? usual_rate_pause : 0ms)};
  return answer;
}

} // namespace

http_call provider_api::get(std::string_view path, sink<api_answer> then) const {
  return call({.url = root + std::string{path}, .headers = headers}, std::move(then));
}

http_call provider_api::post(std::string_view path, const json::value& body, sink<api_answer> then,
                             duration patience) const {
  outgoing_request request{
      .method = "POST", .url = root + std::string{path}, .headers = headers, .body = json::serialize(body)};
  request.headers.push_back({"Content-Type", "application/json; charset=utf-8"});
  return call(std::move(request), std::move(then), patience);
}

http_call provider_api::call(outgoing_request request, sink<api_answer> then, duration patience) const {
  request.at_most_once = request.method != "GET";
  request.idle_timeout = patience;
  request.total_timeout = patience;
  return http->send(std::move(request), [interpret = interpret, secret = secret,
                                         then = std::move(then)](http_outcome outcome) {
    auto answer = answer_from(std::move(outcome));
    if (answer.response.status != 0) interpret(answer);
    if (auto& fault = answer.fault)
      fault->detail = std::string{first_bytes(replaced(fault->detail, secret, "***"), max_detail_bytes)};
    then(std::move(answer));
  });
}

void provider_api::download(std::string url, std::vector<http_header> with, const fetch_file& wanted) const {
  http->send({.url = std::move(url),
              .headers = std::move(with),
              .total_timeout = download_patience,
              .max_response_bytes = wanted.max_bytes,
              .max_redirects = 3},
             [respond = wanted.respond](http_outcome outcome) {
               if (outcome && outcome->ok()) return respond(std::move(outcome->body));
               const bool final = outcome ? outcome->status < 500 && outcome->status != 429
                                          : outcome.error().fault == http_fault::too_large;
               respond(failure(final ? error_code::invalid : error_code::unavailable,
                               outcome ? fmt::format("HTTP {}", outcome->status) : outcome.error().message));
             });
}

duration pause_of(const json::value& seconds) {
  const double count = seconds.is_number() ? seconds.to_number<double>() : 0;
  return std::chrono::ceil<duration>(std::chrono::duration<double>{std::clamp(count, 0.0, 1e6)});
}

} // namespace holdfast
