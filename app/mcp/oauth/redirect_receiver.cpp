#include "app/mcp/oauth/redirect_receiver.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>

#include "app/io/files.hpp"
#include "app/net/url.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_redirect_bytes = 64 * 1024;

/// Standard input, or a connection. A browser may open several and leave some idle.
struct redirect_input {
  file_descriptor descriptor;
  bool is_connection{};
  std::string received;
};

void send_browser_response(const redirect_input& connection, std::string_view status, std::string_view text) {
  const auto response = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nCache-Control: no-store\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, text.size(), text);
  // The login does not depend on whether the browser receives it.
  std::ignore = ::send(connection.descriptor.get(), response.data(), response.size(), MSG_NOSIGNAL);
}

/// Reads what is available, and closes `input` once it is finished.
std::optional<form_fields> read_redirect(redirect_input& input, const authorization_request& request) {
  std::array<char, 4096> buffer{};
  const auto size = ::read(input.descriptor.get(), buffer.data(), buffer.size());
  if (size > 0) input.received.append(buffer.data(), size);
  const bool has_ended = size <= 0 || input.received.size() > max_redirect_bytes;
  std::optional<form_fields> response;
  if (!input.is_connection) {
    const auto line = trim(input.received);
    if (!line.empty() && (has_ended || input.received.ends_with('\n'))) response = parse_url_query(line);
  } else if (input.received.contains("\r\n\r\n")) {
    const auto request_line = std::string_view{input.received}.substr(0, input.received.find("\r\n"));
    auto query = parse_url_query(request_line.substr(0, request_line.rfind(' ')));
    if (has_matching_state(request, query)) {
      send_browser_response(input, "200 OK",
                            "Holdfast has received the response. The result is in your terminal.\n");
      return query;
    }
    send_browser_response(input, "400 Bad Request",
                          "The state parameter does not belong to the current login.\n");
    input.descriptor = file_descriptor{};
  }
  if (has_ended) input.descriptor = file_descriptor{};
  return response;
}

} // namespace

result<std::string> oauth_redirect_receiver::listen(const std::string& configured_url) {
  if (is_https_url(configured_url)) return configured_url;
  const auto url = configured_url.empty() ? "http://127.0.0.1/" : configured_url;
  if (!is_loopback_url(url))
    return failure(error_code::invalid,
                   fmt::format("oauth.redirectUrl \"{}\" must be a loopback or https URL", url));
  const auto parts = parse_url(url).value_or(url_parts{});
  std::uint16_t port = 0;
  if (!configured_url.empty())
    std::from_chars(parts.port.data(), parts.port.data() + parts.port.size(), port);
  try {
    acceptor_ = {io_, boost::asio::ip::tcp::endpoint{
                          boost::asio::ip::make_address(parts.host == "::1" ? "::1" : "127.0.0.1"), port}};
    acceptor_.non_blocking(true);
  } catch (const boost::system::system_error& cause) {
    return failure(error_code::unavailable, fmt::format("cannot listen on {} for the redirect: {}",
                                                        parts.authority, cause.code().message()));
  }
  if (!configured_url.empty()) return configured_url;
  return fmt::format("http://127.0.0.1:{}/oauth/callback", acceptor_.local_endpoint().port());
}

// Asio would make standard input non-blocking, and the shell shares that flag, so this uses poll.
result<form_fields> oauth_redirect_receiver::wait_for_response(const authorization_request& request,
                                                               duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::vector<redirect_input> inputs;
  inputs.emplace_back(file_descriptor{::dup(STDIN_FILENO)}, false);
  while (std::chrono::steady_clock::now() < deadline) {
    std::erase_if(inputs, [](const redirect_input& input) { return !input.descriptor; });
    if (inputs.empty() && !acceptor_.is_open())
      return failure(error_code::invalid, "standard input ended without a redirect URL");
    std::vector<pollfd> descriptors;
    descriptors.reserve(inputs.size() + 1);
    for (const auto& input : inputs) descriptors.push_back({input.descriptor.get(), POLLIN, 0});
    descriptors.push_back({acceptor_.native_handle(), POLLIN, 0});
    const auto remaining = std::chrono::ceil<duration>(deadline - std::chrono::steady_clock::now());
    ::poll(descriptors.data(), descriptors.size(),
           static_cast<int>(std::clamp<duration>(remaining, 0ms, 1h).count()));
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (descriptors[index].revents == 0) continue;
      if (auto response = read_redirect(inputs[index], request)) return std::move(*response);
    }
    if (descriptors.back().revents != 0)
      inputs.emplace_back(
          file_descriptor{::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}, true);
  }
  return failure(error_code::unavailable,
                 fmt::format("no authorization response arrived within {} ms", timeout.count()));
}

} // namespace holdfast
