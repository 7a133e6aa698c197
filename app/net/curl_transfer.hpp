// One request and its response, on a libcurl easy handle.
#pragma once

#include <array>

#include "app/net/curl_lane.hpp"
#include "app/net/http_client.hpp"

namespace holdfast {

struct curl_deleter {
  void operator()(CURL* easy) const { curl_easy_cleanup(easy); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
};
using curl_handle = std::unique_ptr<CURL, curl_deleter>;

/// A handle with the options that all requests share.
curl_handle make_curl_handle();

struct curl_transfer {
  http_call id;
  outgoing_request request;
  http_client::data_handler on_data;
  http_client::done_handler on_done;
  /// Where a streamed transfer lists itself when `response.body` stops being empty.
  std::vector<http_call>* unread{};

  std::shared_ptr<curl_lane> lane;
  std::unique_ptr<curl_slist, curl_deleter> header_list;
  curl_handle easy;
  std::array<char, CURL_ERROR_SIZE> error_text{};

  incoming_response response;
  std::size_t received_bytes{};
  steady_time started_at;
  steady_time active_at;
  bool maybe_sent{};
  /// Why we stopped it, if we did.
  std::optional<http_failure> stopped;

  /// Sets every option that differs between requests. Sets `stopped` if the request cannot be sent.
  void configure();
  void stop(http_fault fault, std::string message);
  steady_time deadline() const;
  /// Connecting can bring the deadline nearer, but not nearer than this.
  steady_time next_check(steady_time now) const { return std::min(deadline(), now + request.idle_timeout); }
  void stop_as_overdue();
  /// For a transfer that is being removed: whether its connection may be dead although libcurl would reuse
  /// it.
  bool is_connection_suspect(steady_time now) const;
  /// Frees the request's body if libcurl is done with it.
  void release_body();
  /// Sets `stopped` if libcurl's verdict is a failure.
  void conclude(CURLcode code);
  http_outcome take_outcome();
};

/// The certificates that a request trusts unless it names others.
const char* default_ca_file();

} // namespace holdfast
