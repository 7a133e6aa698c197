// Outgoing HTTP and HTTPS. Use it on the Asio thread only; callbacks run there too.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/address.hpp>

#include "messages/ids.hpp"
#include "messages/result.hpp"
#include "messages/time.hpp"

namespace holdfast {

struct http_header {
  std::string name;
  std::string value;
};

struct outgoing_request {
  std::string method = "GET";
  std::string url;
  /// A name that is no token, or a value with a control character, fails the request unsent.
  std::vector<http_header> headers;
  std::string body;

  duration connect_timeout = 15s;
  /// The longest that the server may send nothing.
  duration idle_timeout = 60s;
  std::optional<duration> total_timeout;
  /// Counts the whole body after decompression, streamed or not.
  std::size_t max_response_bytes = 16 * 1024 * 1024;
  int max_redirects = 0;
  bool accept_compressed{};
  /// When a kept-alive connection dies before any answer, a request is normally sent again on a new one.
  /// This forbids that, and redirects with it. Set it for whatever is not idempotent.
  bool at_most_once{};
  /// The certificates to trust. If empty, those in SSL_CERT_FILE, or else the system's.
  std::string ca_file;
  /// Judges each address just before it is connected to, redirects included. With it, no proxy and no
  /// kept-alive connection is used.
  std::function<bool(const boost::asio::ip::address&)> may_connect;
};

struct incoming_response {
  int status{};
  /// The header lines, as they came.
  std::string head;
  /// Empty if it was streamed.
  std::string body;
  /// Where redirects ended, if they were allowed.
  std::string url;
  /// No more of the body will come.
  bool ended{};

  bool ok() const { return status >= 200 && status < 300; }
  /// The first header of this name, in any case.
  std::optional<std::string_view> header(std::string_view name) const;
  /// What `Retry-After` asks for, whether as seconds or as a date.
  std::optional<duration> retry_after() const;
};

enum class http_fault {
  bad_request, // the URL, its scheme or a header cannot be sent
  forbidden,   // `may_connect` said no
  unreachable, // no such host, or no connection to it
  untrusted,   // the certificate failed its check
  timed_out,   //
  too_large,   // `partial` has the first `max_response_bytes`
  broken       // the connection or the protocol failed
};

struct http_failure {
  http_fault fault{};
  /// For people. It may name the host, but never the path, a header or the body.
  std::string message;
  /// False only if no byte of the request can have left this machine.
  bool maybe_sent{};
  /// What had arrived. Its status is 0 if nothing had.
  incoming_response partial;
};

/// Any status counts as a response.
using http_outcome = std::expected<incoming_response, http_failure>;
using http_call = strong<struct http_call_tag, std::int64_t>;

/// Costs nothing until its first request. No callback runs inside a method of this class, and a callback may
/// call any of them. Destroy it when the `io_context` no longer runs; unfinished calls are dropped silently.
class http_client {
 public:
  using data_handler = std::function<void(const incoming_response& response, std::string_view bytes)>;
  using done_handler = std::function<void(http_outcome)>;

  explicit http_client(boost::asio::io_context& io);
  http_client(const http_client&) = delete;
  http_client& operator=(const http_client&) = delete;
  ~http_client();

  /// Collects the whole response.
  http_call send(outgoing_request request, done_handler on_done);

  /// Hands the body of a 2xx response to `on_data`, once for each read from the network. The body of any
  /// other response is collected, as by `send`.
  http_call stream(outgoing_request request, data_handler on_data, done_handler on_done);

  /// No callback follows. Harmless if the call has ended.
  void cancel(http_call call);

  /// As `cancel`, but the response gets a moment to end, so that its connection can be kept.
  void abandon(http_call call);

 private:
  class engine;
  boost::asio::io_context& io_;
  std::unique_ptr<engine> engine_;
};

} // namespace holdfast
