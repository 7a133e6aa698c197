#include "app/tools/web/web_fetch.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include "app/io/child_process.hpp"
#include "app/tools/web/address_rule.hpp"
#include "app/tools/web/page_text.hpp"
#include "test/unit/tools/hosting.hpp"

namespace holdfast {
namespace {

using asio::ip::tcp;
using testing::EndsWith;
using testing::StartsWith;

TEST(address_rule, passes_only_the_open_internet) {
  for (const auto* address : {"0.0.0.0",      "127.0.0.1",
                              "127.255.0.9",  "10.1.2.3",
                              "172.16.0.1",   "172.31.255.255",
                              "192.168.1.1",  "169.254.1.1",
                              "100.64.0.1",   "198.19.0.1",
                              "224.0.0.1",    "255.255.255.255",
                              "::",           "::1",
                              "fe80::1",      "fd00::1",
                              "ff02::1",      "::ffff:127.0.0.1",
                              "::10.0.0.1",   "64:ff9b::a00:1",
                              "64:ff9b:1::1", "2002:7f00:1::",
                              "2001::1"})
    EXPECT_FALSE(is_public_address(asio::ip::make_address(address))) << address;
  for (const auto* address : {"11.0.0.0", "172.15.255.255", "172.32.0.0", "100.128.0.0", "223.255.255.255",
                              "2600::1", "2001:4860::1", "::ffff:11.0.0.1", "64:ff9b::b00:1"})
    EXPECT_TRUE(is_public_address(asio::ip::make_address(address))) << address;
}

result<extracted_page> extract_with_helper(const fetched_page& page, page_format format = page_format::text) {
  return extract_page_text(sibling_program("../holdfast-page-text"), page, format);
}

std::string page_text(std::string_view html, page_format format) {
  const auto page = extract_with_helper({html, "text/html"}, format);
  return page ? page->text : "error: " + page.error().message;
}

TEST(page_text, decodes_every_kind_of_entity) {
  EXPECT_EQ(page_text("3&times;4&nbsp;caf&eacute &NotEqualTilde;&#150;&#x1F642;&#xD800; &unknown;",
                      page_format::text),
            "3×4 café ≂̸–🙂\uFFFD &unknown;");
}

TEST(page_text, selects_the_charset_as_a_browser_does) {
  using namespace std::string_view_literals;
  const struct {
    std::string_view content_type;
    std::string_view body;
    std::string_view expected;
  } cases[] = {
      {"text/html; charset=\"latin1\"", "\x93x\x94 \x80", "“x” €"},
      {"text/plain; charset=gb2312", "\xD6\xEC\xE9\x46\xBB\xF9", "朱镕基"},
      {"text/html", "<meta charset=Shift_JIS><p>\x87\x40\x95\\", "①表"},
      {"text/html", "<META HTTP-EQUIV='Content-Type' content='text/html; Charset=euc-kr'>\x8C\x63", "똠"},
      {"text/html", "<!-- <meta charset=koi8-r> --><meta charset=cp1251>\xE4\xE0", "да"},
      {"text/html; charset=bogus", "<meta charset=latin1>\xE9", "é"},
      {"text/html; charset=utf-8", "<meta charset=latin1>é", "é"},
      {"text/html", "<meta charset=utf-16>é", "é"},
      {"text/html; charset=latin1", "\xEF\xBB\xBFé", "é"},
      {"text/plain", "\xFF\xFEx\0\xE9\0"sv, "xé"},
      {"text/plain; charset=windows-1255", "\xE0\xE1", "אב"},
      {"text/xml", "<?xml encoding='latin1'?>\xE9", "<?xml encoding='latin1'?>é"},
      {"text/plain", "\x1b[33msunny\x1b[0m &amp; <b>", "sunny &amp; <b>"}};
  for (const auto& [content_type, body, expected] : cases) {
    const auto page = extract_with_helper({body, content_type}).value();
    EXPECT_EQ(page.text, expected);
    EXPECT_EQ(page.violated_charset, "") << expected;
  }
}

TEST(page_text, an_incomplete_last_character_is_invalid_unless_the_body_was_truncated) {
  EXPECT_EQ(extract_with_helper({"x\xE2\x82", "text/plain", true}).value().text, "x");
  EXPECT_EQ(extract_with_helper({"x\xE2\x82", "text/plain", false}).value().violated_charset, "utf-8");
}

TEST(page_text, a_hostile_page_ends_in_an_error) {
  const auto repeat_text = [](std::string_view text, int count) {
    std::string repeated;
    while (count-- > 0) repeated += text;
    return repeated;
  };
  EXPECT_EQ(page_text(repeat_text("<div>", 2000) + "deep", page_format::text), "deep");
  EXPECT_THAT(page_text(repeat_text("<div>", 400'000), page_format::text),
              testing::HasSubstr("nested too deeply"));
  // Each paragraph reopens the link, with a copy of its target.
  EXPECT_THAT(page_text("<p><a href=" + std::string(1'000'000, 'x') + '>' + repeat_text("<p>x", 1000),
                        page_format::text),
              testing::HasSubstr("exceeds 256 MiB"));
}

TEST(page_text, keeps_what_a_reader_sees) {
  constexpr std::string_view page = R"(<!DOCTYPE html><STYLE>p{}</STYLE><script>if (a<b) x("</p>")</script>
    <h2>Fish &amp; chips</h2><!-- <p>no</p> --><p title="a>b">1 < 2,
    &#x263A; <a HREF='/A?b&amp;c'>more</a></p><ul><li>one<li>two</ul><pre> x
 y</pre>)";
  EXPECT_EQ(page_text(page, page_format::markdown),
            "## Fish & chips\n\n1 < 2, ☺ [more](/A?b&c)\n\n- one\n- two\n```\n x\n y\n```");
  EXPECT_EQ(page_text(page, page_format::text), "Fish & chips\n\n1 < 2, ☺ more\n\n- one\n- two\n x\n y");
}

TEST(page_text, leaves_no_tag_however_a_page_is_cut_or_mixed) {
  const std::array pieces{"<a href=", "\"", "'",     ">",   "</a>", "<script", "<!--",
                          "&#",       ";",  "<pre>", "<b>", "</",   "x "};
  std::mt19937 random{7};
  for (int round = 0; round < 200; ++round) {
    std::string page;
    for (int piece = 0; piece < 12; ++piece) page += pieces[random() % pieces.size()];
    EXPECT_EQ(page_text(page, page_format::text).find("<b>"), std::string::npos) << page;
  }
}

class web_fetch_test : public hosting {
 protected:
  /// Answers the next connection.
  void serve(std::string_view head, std::string_view body) {
    auto bytes = fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", head,
                             body.size(), body);
    acceptor.async_accept([this, bytes = std::move(bytes)](auto fault, tcp::socket accepted) {
      if (fault) return;
      ++connections;
      const auto socket = std::make_shared<tcp::socket>(std::move(accepted));
      asio::async_read_until(*socket, asio::dynamic_buffer(requests), "\r\n\r\n",
                             [this, socket, bytes](auto, auto) {
                               requests.clear();
                               asio::write(*socket, asio::buffer(bytes));
                             });
    });
  }
  void allow_connections(int count) {
    host.offer("web", {web_fetch_tool(
                          http, pool, sibling_program("../holdfast-page-text"),
                          [left = std::make_shared<int>(count)](const auto&) { return (*left)-- > 0; })});
  }

  http_client http{io};
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  std::string url = fmt::format("http://127.0.0.1:{}/", acceptor.local_endpoint().port());
  std::string requests;
  int connections{};
};

TEST_F(web_fetch_test, gives_a_page_as_bounded_text) {
  allow_connections(3);
  serve("200 OK\r\nContent-Type: text/html; charset=ISO-8859-1", "<p>caf\xE9 au lait</p>");
  EXPECT_THAT(use("web_fetch", {{"url", url}, {"maxChars", 4}}),
              EndsWith("]\ncafé\n[truncated at maxChars]"));
  serve("404 Not Found", "gone");
  EXPECT_EQ(use("web_fetch", {{"url", url}}), "error: HTTP 404: gone");
  serve("200 OK\r\nContent-Type: image/png", "x");
  EXPECT_THAT(use("web_fetch", {{"url", url}}), EndsWith("image/png, not text"));
  put_file("f", "secret");
  EXPECT_THAT(use("web_fetch", {{"url", "file://" + (workspace / "f").string()}}),
              StartsWith("error: The fetch failed"));
}

TEST_F(web_fetch_test, reports_bytes_that_are_invalid_in_the_charset) {
  allow_connections(1);
  serve("200 OK\r\nContent-Type: text/html", "<p>3\32745 cm");
  EXPECT_THAT(use("web_fetch", {{"url", url}}),
              EndsWith("]\n3\uFFFD45 cm\n[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]"));
}

TEST_F(web_fetch_test, judges_the_address_again_after_a_redirect) {
  allow_connections(1);
  serve("302 Found\r\nLocation: " + url + "inner", "");
  serve("200 OK", "secret");
  EXPECT_THAT(use("web_fetch", {{"url", url}}), StartsWith("error: Refused"));
  EXPECT_EQ(connections, 1);
}

} // namespace
} // namespace holdfast
