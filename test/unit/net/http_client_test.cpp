#include "app/net/http_client.hpp"

#include <sys/resource.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

namespace holdfast {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

std::string response(std::string_view body, std::string_view status = "200 OK",
                     std::string_view headers = "") {
  return fmt::format("HTTP/1.1 {}\r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(), body);
}

/// A loopback server on the client's own thread, for requests without a body.
class http_client_test : public testing::Test {
 protected:
  http_client_test() { accept(); }

  void accept() {
    acceptor.async_accept([this](boost::system::error_code fault, tcp::socket socket) {
      if (fault) return;
      read(sockets.emplace_back(std::move(socket)));
      accept();
    });
  }

  void read(tcp::socket& socket) {
    const auto head = std::make_shared<std::string>();
    asio::async_read_until(socket, asio::dynamic_buffer(*head), "\r\n\r\n",
                           [this, &socket, head](boost::system::error_code fault, std::size_t /*size*/) {
                             if (fault) {
                               ++hang_ups;
                               return;
                             }
                             requests.push_back(*head);
                             serve(socket);
                             if (socket.is_open()) read(socket);
                           });
  }

  static void write(tcp::socket& socket, std::string_view bytes) { asio::write(socket, asio::buffer(bytes)); }

  template <class Condition>
  void run_until(Condition condition) {
    while (!condition()) ASSERT_GT(io.run_one_for(60s), 0U);
  }

  http_outcome fetch(outgoing_request request) {
    if (request.url.empty()) request.url = url;
    std::optional<http_outcome> outcome;
    client.send(std::move(request), [&](http_outcome ended) { outcome = std::move(ended); });
    run_until([&] { return outcome.has_value(); });
    return outcome.value();
  }

  asio::io_context io;
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  std::string url = fmt::format("http://127.0.0.1:{}/", acceptor.local_endpoint().port());
  std::deque<tcp::socket> sockets;
  std::vector<std::string> requests;
  int hang_ups = 0;
  std::function<void(tcp::socket&)> serve = [](tcp::socket& socket) { write(socket, response("hello")); };
  http_client client{io};
};

TEST_F(http_client_test, keeps_its_connection_and_carries_nothing_over_between_requests) {
  EXPECT_EQ(fetch({.method = "PUT", .headers = {{"X-First", "1"}}}).value().body, "hello");
  EXPECT_EQ(fetch({}).value().header("CONTENT-length"), "5");
  EXPECT_EQ(sockets.size(), 1U);
  EXPECT_THAT(requests[0], AllOf(testing::StartsWith("PUT / "), testing::HasSubstr("X-First: 1\r\n")));
  EXPECT_THAT(requests[1], AllOf(testing::StartsWith("GET / "), Not(testing::HasSubstr("X-First"))));
}

TEST_F(http_client_test, a_hang_up_on_a_kept_connection_resends_only_what_may_repeat) {
  serve = [this](tcp::socket& socket) {
    requests.size() % 2 == 0 ? socket.close() : write(socket, response("ok"));
  };
  ASSERT_TRUE(fetch({}));
  EXPECT_TRUE(fetch({.method = "POST"}));
  EXPECT_EQ(requests.size(), 3U);

  const auto once = fetch({.method = "POST", .at_most_once = true});
  ASSERT_FALSE(once);
  EXPECT_TRUE(once.error().maybe_sent);
  EXPECT_TRUE(fetch({}));
  EXPECT_THAT(requests, testing::SizeIs(5));
  EXPECT_THAT(requests.back(), testing::StartsWith("GET"));
}

TEST_F(http_client_test, goes_on_after_a_callback_has_thrown) {
  client.send({.url = url}, [](const http_outcome& /*ended*/) { throw std::logic_error{"a bug"}; });
  EXPECT_THROW(io.run_for(60s), std::logic_error);
  EXPECT_EQ(fetch({}).value().body, "hello");
}

TEST_F(http_client_test, says_when_nothing_was_sent) {
  // Bound but not listening, so that the port stays ours and refuses.
  const tcp::socket deaf{io, tcp::endpoint{asio::ip::address_v4::loopback(), 0}};
  const std::pair<outgoing_request, http_fault> rows[] = {
      {{.url = fmt::format("http://127.0.0.1:{}/", deaf.local_endpoint().port())}, http_fault::unreachable},
      {{.headers = {{"A", "b\r\nInjected: 1"}}}, http_fault::bad_request},
      {{.headers = {{"A: b\r\nC", "d"}}}, http_fault::bad_request},
      {{.url = url + "a\r\nb"}, http_fault::bad_request},
      {{.url = "ftp" + url.substr(4)}, http_fault::bad_request},
      {{.may_connect = [](const auto& /*address*/) { return false; }}, http_fault::forbidden}};
  for (const auto& [request, fault] : rows) {
    const auto outcome = fetch(request);
    ASSERT_FALSE(outcome);
    EXPECT_EQ(outcome.error().fault, fault) << outcome.error().message;
    EXPECT_FALSE(outcome.error().maybe_sent);
  }
  EXPECT_TRUE(sockets.empty());
}

TEST_F(http_client_test, fails_a_request_while_descriptors_are_used_up_and_serves_the_next) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  const auto starved = fetch({});
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);

  ASSERT_FALSE(starved);
  EXPECT_EQ(starved.error().fault, http_fault::unreachable);
  EXPECT_FALSE(starved.error().maybe_sent);
  EXPECT_THAT(starved.error().message, testing::HasSubstr("open files"));
  EXPECT_EQ(fetch({}).value().body, "hello");
}

TEST_F(http_client_test, judges_the_address_again_after_a_redirect_despite_a_kept_connection) {
  ASSERT_TRUE(fetch({}));
  serve = [](tcp::socket& socket) { write(socket, response("", "302 Found", "Location: /next\r\n")); };
  EXPECT_EQ(fetch({}).value().status, 302);
  int asked = 0;
  const auto outcome = fetch({.max_redirects = 3, .may_connect = [&](const auto& address) {
                                return address.is_loopback() && ++asked == 1;
                              }});
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().fault, http_fault::forbidden);
  EXPECT_EQ(requests.size(), 3U);
}

TEST_F(http_client_test, stops_at_the_size_cap_and_at_the_idle_deadline) {
  const auto large = fetch({.max_response_bytes = 3});
  ASSERT_FALSE(large);
  EXPECT_EQ(large.error().fault, http_fault::too_large);
  EXPECT_EQ(large.error().partial.body, "hel");

  serve = [](tcp::socket& /*socket*/) {};
  const auto silent = fetch({.idle_timeout = 50ms});
  ASSERT_FALSE(silent);
  EXPECT_EQ(silent.error().fault, http_fault::timed_out);
  EXPECT_TRUE(silent.error().maybe_sent);
}

TEST_F(http_client_test, a_timeout_retires_the_pooled_connections_and_lets_other_transfers_end) {
  serve = [](tcp::socket& /*socket*/) {};
  std::vector<http_outcome> outcomes;
  for (int index = 0; index < 3; ++index)
    client.send({.url = url}, [&](http_outcome outcome) { outcomes.push_back(std::move(outcome)); });
  run_until([&] { return requests.size() == 3; });
  // Two connections become idle, and the third stays in use.
  write(sockets[0], response("early"));
  write(sockets[1], response("early"));
  run_until([&] { return outcomes.size() == 2; });

  EXPECT_EQ(fetch({.idle_timeout = 50ms}).error().fault, http_fault::timed_out);
  serve = [](tcp::socket& socket) { write(socket, response("hello")); };
  EXPECT_EQ(fetch({}).value().body, "hello");
  EXPECT_EQ(sockets.size(), 4U);

  write(sockets[2], response("late"));
  run_until([&] { return outcomes.size() == 3 && hang_ups == 3; });
  EXPECT_EQ(outcomes.back().value().body, "late");
}

TEST_F(http_client_test, streams_many_at_once_and_hangs_up_on_those_cancelled) {
  constexpr int streams = 300;
  serve = [](tcp::socket& socket) { write(socket, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nstart"); };
  std::vector<http_call> calls(streams);
  int started = 0;
  for (auto& call : calls)
    call = client.stream(
        {.url = url}, [&](const auto& /*head*/, std::string_view bytes) { started += bytes == "start"; },
        [](const http_outcome& /*outcome*/) { ADD_FAILURE() << "a cancelled call ended"; });
  run_until([&] { return started == streams; });
  for (const auto call : calls) client.cancel(call);
  run_until([&] { return hang_ups == streams; });
}

TEST(retry_after, reads_seconds_and_dates) {
  const auto wait = [](const std::string& value) {
    return incoming_response{.head = "retry-after: " + value + "\r\n"}.retry_after();
  };
  EXPECT_EQ(wait("2"), 2s);
  EXPECT_EQ(wait("0.5"), 500ms);
  EXPECT_EQ(wait("Wed, 21 Oct 2015 07:28:00 GMT"), 0s);
  EXPECT_GT(wait("Fri, 01 Jan 2100 00:00:00 GMT"), 24h);
  EXPECT_EQ(wait("soon"), std::nullopt);
}

} // namespace
} // namespace holdfast
