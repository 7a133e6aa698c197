#include "app/net/curl_transfer.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include <boost/asio/ip/tcp.hpp>

namespace holdfast {
namespace {

namespace ip = boost::asio::ip;
using std::chrono::steady_clock;

constexpr std::size_t max_head_bytes = 256 * 1024;
constexpr duration min_suspect_idle_time = 5s;

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) || std::string_view{"!#$%&'*+-.^_`|~"}.contains(static_cast<char>(c));
  });
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

/// A proxy from the environment could not reach a server on this machine.
bool names_this_machine(std::string_view url) {
  const auto scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return false;
  url.remove_prefix(scheme_end + 3);
  return std::ranges::any_of(
      std::array<std::string_view, 3>{"127.0.0.1", "localhost", "[::1]"}, [&](auto host) {
        return url.starts_with(host) &&
               (url.size() == host.size() || url[host.size()] == ':' || url[host.size()] == '/');
      });
}

std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* owner) {
  auto& transfer = *static_cast<curl_transfer*>(owner);
  auto& response = transfer.response;
  const std::string_view line{bytes, size};
  if (line.starts_with("HTTP/")) {
    // Only the last response counts, after any redirect or interim one.
    response.head.clear();
    response.head.reserve(256);
    const auto code = line.substr(line.find(' ') + 1);
    std::from_chars(code.data(), code.data() + code.size(), response.status);
    transfer.active_at = steady_clock::now();
  } else if (response.head.size() + size > max_head_bytes) {
    transfer.stop(http_fault::broken, "the response's headers are too long");
    return 0;
  } else {
    response.head.append(line);
  }
  return size;
}

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* owner) {
  auto& transfer = *static_cast<curl_transfer*>(owner);
  auto& response = transfer.response;
  if (response.body.empty() && transfer.on_data && response.ok()) transfer.unread->push_back(transfer.id);
  const auto limit = transfer.request.max_response_bytes;
  const auto taken = std::min(size, limit - transfer.received_bytes);
  response.body.append(bytes, taken);
  transfer.received_bytes += taken;
  transfer.active_at = steady_clock::now();
  if (taken < size) transfer.stop(http_fault::too_large, fmt::format("the response is over {} bytes", limit));
  return taken;
}

curl_socket_t on_open(void* owner, curlsocktype /*purpose*/, curl_sockaddr* address) {
  auto& transfer = *static_cast<curl_transfer*>(owner);
  if (transfer.request.may_connect) {
    ip::tcp::endpoint peer;
    std::memcpy(peer.data(), &address->addr, std::min<std::size_t>(address->addrlen, peer.capacity()));
    if (!transfer.request.may_connect(peer.address())) {
      transfer.stop(http_fault::forbidden, "the address " + peer.address().to_string() + " is not allowed");
      return CURL_SOCKET_BAD;
    }
  }
  return ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/// libcurl has a connection, and is about to write the request to it.
int on_connected(void* owner, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
  auto& transfer = *static_cast<curl_transfer*>(owner);
  // One of the host's addresses may have been refused before another passed.
  transfer.stopped.reset();
  transfer.active_at = steady_clock::now();
  if (!std::exchange(transfer.maybe_sent, true) || !transfer.request.at_most_once) return CURL_PREREQFUNC_OK;
  transfer.stop(http_fault::broken, "the server hung up without an answer");
  return CURL_PREREQFUNC_ABORT;
}

http_fault fault_of(CURLcode code) {
  switch (code) {
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
      return http_fault::bad_request;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
      return http_fault::unreachable;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return http_fault::untrusted;
    case CURLE_OPERATION_TIMEDOUT:
      return http_fault::timed_out;
    default:
      return http_fault::broken;
  }
}

} // namespace

const char* default_ca_file() {
  static const std::string file = [] {
    if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen && *chosen) return std::string{chosen};
    const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
    return std::string{built_in ? built_in : ""};
  }();
  return file.c_str();
}

curl_handle make_curl_handle() {
  curl_handle handle{curl_easy_init()};
  CURL* easy = handle.get();
  if (!easy) throw std::bad_alloc{};
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  // Otherwise, cancelling a transfer waits for its name lookup.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "holdfast");
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // With a folder of certificates as well as a file, libcurl parses the file anew for each connection.
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  // Each open stream holds these buffers.
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 8L * 1024);
  curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, 16L * 1024);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &on_header);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &on_body);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, &on_open);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &on_connected);
  return handle;
}

void curl_transfer::configure() {
  if (!is_token(request.method) || has_control_character(request.url))
    return stop(http_fault::bad_request, "the URL or the method has a character that cannot be sent");
  // Without this line, a large body waits a second for a "100 Continue".
  header_list.reset(curl_slist_append(nullptr, "Expect:"));
  std::string line;
  for (const auto& [name, value] : request.headers) {
    if (!is_token(name)) return stop(http_fault::bad_request, "a header's name is not valid");
    if (has_control_character(value))
      return stop(http_fault::bad_request, "the " + name + " header has a line break or a control character");
    line.assign(name).append(value.empty() ? ";" : ": ").append(value);
    if (!curl_slist_append(header_list.get(), line.c_str())) throw std::bad_alloc{};
  }

  CURL* handle = easy.get();
  for (const auto option :
       {CURLOPT_PRIVATE, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_OPENSOCKETDATA, CURLOPT_PREREQDATA})
    curl_easy_setopt(handle, option, this);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, error_text.data());
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, header_list.get());

  const std::string_view method = request.method;
  curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
  if (method == "HEAD") {
    curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
  } else if (method != "GET") {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.data());
  }
  const bool usual = method == "GET" || method == "POST" || method == "HEAD";
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, usual ? nullptr : request.method.c_str());

  if (request.at_most_once) request.max_redirects = 0;
  curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, static_cast<long>(request.max_redirects > 0));
  curl_easy_setopt(handle, CURLOPT_MAXREDIRS, static_cast<long>(request.max_redirects));
  curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, request.accept_compressed ? "" : nullptr);
  if (request.max_redirects > 0 || !request.url.starts_with("http://"))
    curl_easy_setopt(handle, CURLOPT_CAINFO,
                     request.ca_file.empty() ? default_ca_file() : request.ca_file.c_str());

  const bool guarded = static_cast<bool>(request.may_connect);
  curl_easy_setopt(handle, CURLOPT_PROXY, guarded || names_this_machine(request.url) ? "" : nullptr);
  curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, static_cast<long>(guarded));
  // HTTP/2 would let a guarded transfer join a connection that is still in use.
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
                   static_cast<long>(guarded ? CURL_HTTP_VERSION_1_1 : CURL_HTTP_VERSION_2TLS));
}

void curl_transfer::stop(http_fault fault, std::string message) {
  stopped = http_failure{.fault = fault, .message = std::move(message)};
}

steady_time curl_transfer::deadline() const {
  const auto quiet = active_at + (maybe_sent ? request.idle_timeout : request.connect_timeout);
  return request.total_timeout ? std::min(quiet, started_at + *request.total_timeout) : quiet;
}

void curl_transfer::stop_as_overdue() {
  const auto seconds = [](auto time) { return std::chrono::duration<double>{time}.count(); };
  if (request.total_timeout && deadline() == started_at + *request.total_timeout)
    stop(http_fault::timed_out, fmt::format("the request took over {:g} s", seconds(*request.total_timeout)));
  else if (maybe_sent)
    stop(http_fault::timed_out,
         fmt::format("the server sent nothing for {:g} s", seconds(request.idle_timeout)));
  else
    stop(http_fault::timed_out, fmt::format("no connection within {:g} s", seconds(request.connect_timeout)));
}

bool curl_transfer::is_connection_suspect(steady_time now) const {
  if (!maybe_sent || response.ended) return false;
  // An abandoned call, which has no `on_done`, has already delivered what its caller needed.
  if (stopped) return stopped->fault == http_fault::timed_out && on_done;
  // A caller with a timeout of its own cancels instead. Without TLS that closes the connection.
  return !request.url.starts_with("http://") &&
         (response.status == 0 || now - active_at >= min_suspect_idle_time);
}

void curl_transfer::release_body() {
  if (request.body.empty()) return;
  curl_off_t sent = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_SIZE_UPLOAD_T, &sent);
  if (std::cmp_greater_equal(sent, request.body.size())) std::string{}.swap(request.body);
}

void curl_transfer::conclude(CURLcode code) {
  response.ended = true;
  if (const char* url = nullptr; request.max_redirects > 0 &&
                                 curl_easy_getinfo(easy.get(), CURLINFO_EFFECTIVE_URL, &url) == CURLE_OK &&
                                 url)
    response.url = url;
  if (code == CURLE_OK || stopped) return;
  if (code == CURLE_UNSUPPORTED_PROTOCOL && !maybe_sent)
    return stop(http_fault::bad_request, "only http and https URLs are supported");
  // libcurl's detailed text for a bad URL can quote it, and a URL can hold a token.
  const bool detailed = error_text.front() != '\0' && code != CURLE_URL_MALFORMAT;
  stop(fault_of(code), detailed ? error_text.data() : curl_easy_strerror(code));
}

http_outcome curl_transfer::take_outcome() {
  if (!stopped) return std::move(response);
  stopped->maybe_sent = maybe_sent;
  stopped->partial = std::move(response);
  return std::unexpected{std::move(*stopped)};
}

} // namespace holdfast
