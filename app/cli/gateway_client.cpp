#include "app/cli/gateway_client.hpp"

#include <poll.h>

#include <boost/asio/connect.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "app/gateway/version.hpp"
#include "app/io/json_fields.hpp"
#include "app/net/url.hpp"
#include "app/server/handshake.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using tcp = asio::ip::tcp;
using clock = std::chrono::steady_clock;

constexpr duration connect_time = 30s;

error error_in(const json::value& response) {
  const auto reason = text_at(response, "error.details.reason");
  auto code = flag_at(response, "error.retryable") ? error_code::unavailable : error_code::invalid;
  if (reason == "gateway-restarting") code = error_code::restarting;
  if (reason == "not-found") code = error_code::not_found;
  return {code, text_at(response, "error.message")};
}

} // namespace

struct gateway_client::link {
  /// Runs one operation to its end. If time runs out, the connection is closed.
  template <class Start>
  beast::error_code complete(steady_time deadline, Start start) {
    std::optional<beast::error_code> outcome;
    start([&](beast::error_code fault, auto&&...) { outcome = fault; });
    while (!outcome && clock::now() < deadline) {
      io.restart();
      io.run_one_until(deadline);
    }
    if (outcome) return *outcome;
    stream.next_layer().close();
    io.restart();
    io.run();
    return asio::error::timed_out;
  }

  beast::error_code open(const url_parts& url) {
    const auto deadline = clock::now() + connect_time;
    beast::error_code fault;
    const auto endpoints =
        tcp::resolver{io}.resolve(url.host, url.port, tcp::resolver::numeric_service, fault);
    if (!fault)
      fault =
          complete(deadline, [&](auto then) { asio::async_connect(stream.next_layer(), endpoints, then); });
    if (!fault) fault = stream.next_layer().set_option(tcp::no_delay{true}, fault);
    if (!fault)
      fault = complete(deadline, [&](auto then) { stream.async_handshake(url.authority, url.target, then); });
    stream.read_message_max(0);
    stream.auto_fragment(false);
    if (!fault) read();
    return fault;
  }

  void read() {
    stream.async_read(input, [this](beast::error_code fault, std::size_t) {
      if (fault)
        return lose(stream.reason().reason.empty() ? fault.message() : stream.reason().reason.c_str());
      if (auto frame = parse_json(beast::buffers_to_string(input.data())))
        frames.push_back(std::move(*frame));
      input.clear();
      read();
    });
  }

  void lose(const std::string& reason) {
    if (!lost) lost = error{error_code::unavailable, "the connection to the gateway ended: " + reason};
  }

  /// Waits for input, and reads what has come. False if something else ended the wait.
  bool receive(steady_time deadline, int other) {
    io.restart();
    if (io.poll() > 0) return true;
    std::array<pollfd, 2> sources{{{stream.next_layer().native_handle(), POLLIN}, {other, POLLIN}}};
    const auto left = std::clamp<duration>(std::chrono::ceil<duration>(deadline - clock::now()), 0ms, 24h);
    return ::poll(sources.data(), sources.size(), static_cast<int>(left.count())) > 0 &&
           sources[0].revents != 0;
  }

  asio::io_context io{1};
  beast::websocket::stream<tcp::socket, false> stream{io};
  beast::flat_buffer input;
  std::deque<json::value> frames;
  std::optional<error> lost;
  json::value hello;
  std::uint64_t requests = 0;
};

gateway_client::gateway_client() : link_(std::make_unique<link>()) {}

gateway_client::~gateway_client() = default;

result<std::unique_ptr<gateway_client>> gateway_client::connect(const gateway_address& address,
                                                                const std::vector<std::string>& caps) {
  const auto url = parse_url(address.url);
  if (!url || (url->scheme != "ws" && url->scheme != "http"))
    return failure(
        error_code::invalid,
        "the gateway's URL must look like ws://127.0.0.1:18789; reach a distant one through an SSH tunnel");
  std::unique_ptr<gateway_client> client{new gateway_client};
  if (const auto fault = client->link_->open(*url))
    return failure(error_code::unavailable,
                   fmt::format("no gateway answers at {} ({}); start one with \"holdfast gateway run\"",
                               address.url, fault.message()));
  auto hello = client->call(
      "connect",
      {{"minProtocol", protocol_version},
       {"maxProtocol", protocol_version},
       {"client", {{"id", "cli"}, {"version", program_version()}, {"platform", "linux"}, {"mode", "cli"}}},
       {"role", "operator"},
       {"scopes", json::array(1, "operator.admin")},
       {"caps", to_json(caps)},
       {"auth", json::object{{"token", address.token}}}},
      connect_time);
  if (!hello) return std::unexpected{hello.error()};
  client->link_->hello = std::move(*hello);
  return client;
}

result<json::value> gateway_client::call(std::string_view method, json::object params, duration patience) {
  auto& frames = link_->frames;
  const auto& lost = link_->lost;
  if (lost) return std::unexpected{*lost};
  const auto deadline = clock::now() + patience;
  const json::value id = json::string{std::to_string(++link_->requests)};
  const auto text = json::serialize(
      json::object{{"type", "req"}, {"id", id}, {"method", method}, {"params", std::move(params)}});
  // If this fails, reading does too, and may first find out why.
  std::ignore =
      link_->complete(deadline, [&](auto then) { link_->stream.async_write(asio::buffer(text), then); });
  for (std::size_t looked = 0;; link_->receive(deadline, -1)) {
    for (; looked < frames.size(); ++looked) {
      if (value_at(frames[looked], "id") != id) continue;
      const auto response = std::move(frames[looked]);
      frames.erase(frames.begin() + static_cast<std::ptrdiff_t>(looked));
      if (!flag_at(response, "ok")) return std::unexpected{error_in(response)};
      return value_at(response, "payload");
    }
    if (lost) return std::unexpected{*lost};
    if (clock::now() >= deadline)
      return failure(error_code::unavailable, fmt::format("the gateway did not answer {} in time", method));
  }
}

result<std::optional<json::value>> gateway_client::next_frame(duration patience, int or_readable) {
  const auto deadline = clock::now() + patience;
  while (link_->frames.empty()) {
    if (link_->lost) return std::unexpected{*link_->lost};
    if (!link_->receive(deadline, or_readable)) return std::nullopt;
  }
  std::optional frame{std::move(link_->frames.front())};
  link_->frames.pop_front();
  return frame;
}

const json::value& gateway_client::hello() const {
  return link_->hello;
}

bool gateway_client::connected() const {
  return !link_->lost;
}

} // namespace holdfast
