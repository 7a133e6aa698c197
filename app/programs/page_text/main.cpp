// holdfast-page-text markdown|text|raw complete|truncated CONTENT_TYPE
//
// Converts the body of an HTTP response on standard input to UTF-8 text. `markdown` and `text` render HTML.
// The first line of the output is empty, or names the charset if the body has invalid bytes.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "app/programs/page_text/charsets.hpp"
#include "app/programs/page_text/html_document.hpp"
#include "app/programs/page_text/html_text.hpp"

namespace holdfast::page_text {
namespace {

void limit_process_resources() {
  std::signal(SIGXCPU, [](int /*signal_number*/) {
    constexpr std::string_view message =
        "parsing took over 3 s of CPU time; the HTML may be nested too deeply\n";
    [[maybe_unused]] const auto written_size = ::write(STDERR_FILENO, message.data(), message.size());
    std::_Exit(EXIT_FAILURE);
  });
  const rlimit cpu_seconds{.rlim_cur = 3, .rlim_max = 4};
  const rlimit core_bytes{};
  ::setrlimit(RLIMIT_CPU, &cpu_seconds);
  ::setrlimit(RLIMIT_CORE, &core_bytes);
}

std::string read_standard_input() {
  std::string bytes;
  std::array<char, 64 * 1024> buffer{};
  while (const auto size = std::fread(buffer.data(), 1, buffer.size(), stdin))
    bytes.append(buffer.data(), size);
  if (std::ferror(stdin)) throw std::runtime_error{"cannot read standard input"};
  return bytes;
}

/// In a browser's order: the byte order mark, the header, then the declaration in the document.
const charset& select_charset(std::string_view& body, std::string_view content_type, bool is_html) {
  if (const auto* from_mark = consume_byte_order_mark(body)) return *from_mark;
  if (const auto* from_header = find_charset_parameter(content_type, "charset")) return *from_header;
  const auto* declared = is_html ? find_meta_charset(body) : nullptr;
  if (!declared && body.starts_with("<?xml"))
    declared = find_charset_parameter(body.substr(0, body.find('>')), "encoding");
  // A declaration that was readable as ASCII is not in UTF-16.
  return declared && !declared->name.starts_with("utf-16") ? *declared : *find_charset("utf-8");
}

std::string convert_body(std::string_view body, std::string_view format, bool is_truncated,
                         std::string_view content_type) {
  const auto& source = select_charset(body, content_type, format != "raw");
  auto [text, has_invalid_bytes, ends_inside_character] = decode_text(body, source);
  if (ends_inside_character && !is_truncated) {
    text += "\uFFFD";
    has_invalid_bytes = true;
  }
  if (format != "raw")
    text = render_html(text, format == "markdown" ? text_style::markdown : text_style::plain);
  return std::string{has_invalid_bytes ? source.name : ""} + '\n' + text;
}

} // namespace
} // namespace holdfast::page_text

int main(int argument_count, char** arguments) try {
  using namespace holdfast::page_text;
  if (argument_count != 4) {
    std::fputs("holdfast-page-text is started by the gateway, once for each page that web_fetch reads.\n",
               stderr);
    return 2;
  }
  limit_process_resources();
  const auto output = convert_body(read_standard_input(), arguments[1],
                                   std::string_view{arguments[2]} == "truncated", arguments[3]);
  if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() || std::fflush(stdout) != 0)
    throw std::runtime_error{"cannot write standard output"};
  // A leak checker would report the tree.
  std::_Exit(EXIT_SUCCESS);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::_Exit(EXIT_FAILURE);
}
