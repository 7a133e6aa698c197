#include "app/tools/web/page_text.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "app/io/child_output.hpp"
#include "app/io/files.hpp"
#include "app/text/terminal_escapes.hpp"

namespace holdfast {

namespace {

/// The program limits its own CPU time, so this only matters on an overloaded machine.
constexpr duration extraction_timeout = 30s;
constexpr std::size_t max_extracted_bytes = 16UL << 20;
constexpr std::size_t max_content_type_bytes = 1024;

} // namespace

result<extracted_page> extract_page_text(const std::filesystem::path& program, const fetched_page& page,
                                         page_format format) {
  const file_descriptor input{::memfd_create("page", MFD_CLOEXEC)};
  if (!input || !write_all(input.get(), page.body) || ::lseek(input.get(), 0, SEEK_SET) != 0)
    return file_failure("start", program);
  const auto content_type = page.content_type.substr(0, max_content_type_bytes);
  const bool is_html = content_type.substr(0, content_type.find(';')).contains("html");
  const auto* html_format = format == page_format::markdown ? "markdown" : "text";
  child_plan plan{.program = program};
  plan.arguments = {is_html ? html_format : "raw", page.is_truncated ? "truncated" : "complete",
                    std::string{content_type}};
  plan.descriptors[STDIN_FILENO] = input.get();
  const auto output = output_of(std::move(plan), extraction_timeout, max_extracted_bytes);
  const auto line_end = output ? output->find('\n') : std::string::npos;
  if (line_end == std::string::npos)
    return failure(error_code::invalid,
                   fmt::format("holdfast-page-text cannot convert the page to text: {}",
                               output ? "its output is unreadable" : output.error().message));
  return extracted_page{strip_terminal_escapes(std::string_view{*output}.substr(line_end + 1)),
                        output->substr(0, line_end)};
}

} // namespace holdfast
