// What the gateway serves over plain HTTP. Everything here is for the Asio thread only.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

using web_headers = std::vector<std::pair<std::string, std::string>>;

struct web_request {
  std::string method;
  /// As it was sent, not percent-decoded, and without the query.
  std::string path;
  /// With names in lower case.
  web_headers headers;
  std::string body;
  /// Whether it carried the gateway's token.
  bool authorized{};

  /// Empty if absent. `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

struct web_response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  web_headers headers;
};

web_response json_response(int status, const json::value& body);
/// `{"error":{"message":...,"type":...}}`.
web_response error_response(int status, std::string_view message);
/// The same, for a request that may succeed when it is sent again.
web_response retry_response(int status, std::string_view message, duration after = 1s);

/// The answer to one request: `respond`, or else `begin`, any number of `write`s and `finish`. Once the
/// client has gone, each does nothing. Dropping it unfinished answers 503, or cuts a stream off.
class web_exchange {
 public:
  virtual ~web_exchange() = default;
  virtual void respond(web_response response) = 0;
  /// Starts a chunked response with `head.body`.
  virtual void begin(web_response head) = 0;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish() = 0;
  /// Called if the client hangs up, or stops reading, before the response is whole.
  virtual void on_abandoned(std::function<void()> callback) = 0;
};

enum class route_access { token, open };

struct route {
  /// "GET" also serves HEAD.
  std::string method;
  /// Exact, or a prefix followed by "*". An exact path wins, and then the longest prefix.
  std::string path;
  route_access access = route_access::token;
  std::size_t max_body_bytes = 64 * 1024;
  std::function<void(web_request, std::shared_ptr<web_exchange>)> handle;
};

} // namespace holdfast
