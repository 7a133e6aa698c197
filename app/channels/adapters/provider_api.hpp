// Requests to a chat provider's HTTP API, and what their failures mean. Asio thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/io/json_fields.hpp"
#include "app/net/http_client.hpp"
#include "messages/channel.hpp"

namespace holdfast {

struct api_answer {
  /// Its status is 0 if none came.
  incoming_response response;
  /// Null unless it was JSON.
  json::value body;
  /// How the request failed, if it did.
  std::optional<send_verdict> fault;

  /// Whether asking again is useless.
  bool is_refusal() const {
    return fault && (fault->outcome == send_result::rejected || fault->outcome == send_result::no_such_chat);
  }
  /// For the answer to a send. `message_id` is the path of the new message's id in the body.
  send_verdict verdict(std::string_view message_id) const {
    return fault.value_or(send_verdict{send_result::sent, text_at(body, message_id)});
  }
};

/// Cheap enough to copy into a callback. No request is ever repeated behind the caller's back.
struct provider_api {
  http_client* http{};
  /// Each path is appended to it.
  std::string root;
  std::vector<http_header> headers;
  /// Removed from whatever the provider says.
  std::string secret;
  /// Corrects the fault that the HTTP status suggests, from the provider's own account of it.
  void (*interpret)(api_answer&) = [](api_answer& /*answer*/) {};

  http_call get(std::string_view path, sink<api_answer> then) const;
  http_call post(std::string_view path, const json::value& body, sink<api_answer> then,
                 duration patience = 30s) const;
  /// For a request that is not made with `root` and `headers`.
  http_call call(outgoing_request request, sink<api_answer> then, duration patience = 30s) const;

  void download(std::string url, std::vector<http_header> with, const fetch_file& wanted) const;
};

/// Seconds, whole or not, as providers give a pause. Zero if it is no number.
duration pause_of(const json::value& seconds);

} // namespace holdfast
