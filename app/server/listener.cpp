#include "app/server/listener.hpp"

#include <sys/socket.h>

#include <boost/asio/ip/tcp.hpp>

#include "config/settings/gateway.hpp"

namespace holdfast {

namespace {

namespace ip = boost::asio::ip;

result<ip::tcp::endpoint> configured_endpoint(const gateway_settings& wanted) {
  const auto port = static_cast<ip::port_type>(wanted.port.value);
  if (wanted.bind == bind_mode::loopback) return ip::tcp::endpoint{ip::address_v4::loopback(), port};
  if (wanted.bind == bind_mode::lan) return ip::tcp::endpoint{ip::address_v4::any(), port};
  boost::system::error_code fault;
  const auto address = ip::make_address(wanted.custom_bind_host, fault);
  if (fault) return failure(error_code::invalid, "gateway.customBindHost must be an IP address");
  return ip::tcp::endpoint{address, port};
}

ip::tcp::endpoint endpoint_of(const file_descriptor& listener) {
  ip::tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  ::getsockname(listener.get(), endpoint.data(), &size);
  return endpoint;
}

std::string host_and_port(const ip::tcp::endpoint& endpoint) {
  const auto address = endpoint.address();
  if (address.is_v6())
    return fmt::format("[{}]:{}", address.is_unspecified() ? "::1" : address.to_string(), endpoint.port());
  return fmt::format("{}:{}", address.is_unspecified() ? "127.0.0.1" : address.to_string(), endpoint.port());
}

} // namespace

result<done> listen_as_configured(file_descriptor& listener, const gateway_settings& wanted) {
  const auto endpoint = configured_endpoint(wanted);
  if (!endpoint) return std::unexpected{endpoint.error()};
  if (listener) {
    const auto current = endpoint_of(listener);
    if (current.address() == endpoint->address() &&
        (endpoint->port() == 0 || current.port() == endpoint->port()))
      return done{};
    if (current.port() == endpoint->port()) listener = file_descriptor{};
  }
  file_descriptor fresh{
      ::socket(endpoint->protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int yes = 1;
  if (!fresh || ::setsockopt(fresh.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(fresh.get(), endpoint->data(), static_cast<socklen_t>(endpoint->size())) != 0 ||
      ::listen(fresh.get(), SOMAXCONN) != 0) {
    const auto cause = std::generic_category().message(errno);
    return failure(error_code::unavailable,
                   fmt::format("cannot listen on port {} of {}: {}; see gateway.port and gateway.bind",
                               endpoint->port(), endpoint->address().to_string(), cause));
  }
  listener = std::move(fresh);
  return done{};
}

local_address address_of(const file_descriptor& listener) {
  const auto endpoint = endpoint_of(listener);
  return {host_and_port(endpoint), endpoint.port(), endpoint.address().is_loopback()};
}

std::string configured_authority(const gateway_settings& wanted) {
  return configured_endpoint(wanted).transform(host_and_port).value_or(wanted.custom_bind_host);
}

} // namespace holdfast
