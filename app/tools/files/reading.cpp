#include "app/tools/files/reading.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/tools/arguments.hpp"
#include "app/text/utf8_boundary.hpp"
#include "app/tools/tool_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_text_bytes = 50 * 1024;
constexpr std::int64_t default_lines = 2000;
constexpr std::size_t max_skipped_bytes = 256UL << 20;
constexpr std::size_t max_entries = 1000;
constexpr std::size_t max_scanned_entries = 200'000;

/// Gathers a range of lines from bytes that arrive in pieces. Any line end becomes "\n".
class line_window {
 public:
  /// Omits the first `skip_bytes` bytes of the line `first`.
  line_window(std::int64_t first, std::int64_t count, std::int64_t skip_bytes)
      : first_(first), end_(first + count), skip_bytes_(skip_bytes) {}

  /// False once it is full and there is more.
  bool take(std::string_view bytes) {
    for (const char byte : bytes) {
      if (std::exchange(after_return_, byte == '\r') && byte == '\n') continue;
      if (line_ >= end_ || text_.size() >= max_text_bytes) return false;
      mid_line_ = byte != '\n' && byte != '\r';
      if (line_ == first_ && skipped_bytes_ < skip_bytes_) {
        if (!mid_line_) return false;
        skip_byte(byte);
        continue;
      }
      if (line_ >= first_) text_ += mid_line_ ? byte : '\n';
      if (!mid_line_) ++line_;
      if (line_ == first_ && mid_line_) ++first_line_bytes_;
    }
    return true;
  }

  result<std::string> with_more_to_come() const {
    if (skipped_bytes_ < skip_bytes_) return make_skip_error();
    if (line_ == first_) {
      const auto incomplete_size = static_cast<std::int64_t>(get_incomplete_suffix_size(text_));
      return fmt::format(
          "{}\n[truncated: line {} is longer than {} bytes; continue with offset {} and skipBytes {}]",
          remove_incomplete_suffix(text_), line_, max_text_bytes, line_,
          skipped_bytes_ + first_line_bytes_ - incomplete_size);
    }
    return fmt::format("{}[lines {}-{}; there is more at offset {}]", text_.substr(0, text_.rfind('\n') + 1),
                       first_, line_ - 1, line_);
  }

  result<std::string> at_end_of_file() const {
    if (skipped_bytes_ > 0 && first_line_bytes_ == 0 && line_ == first_) return make_skip_error();
    if (!text_.empty()) return text_;
    if (first_ == 1) return "[empty file]";
    return failure(error_code::invalid, fmt::format("offset {} is past the end: the file has {} lines",
                                                    first_, mid_line_ ? line_ : line_ - 1));
  }

 private:
  /// Retains the start of a character that `skip_bytes_` would split.
  void skip_byte(char byte) {
    ++skipped_bytes_;
    text_ += byte;
    text_.erase(0, remove_incomplete_suffix(text_).size());
  }

  std::unexpected<error> make_skip_error() const {
    return failure(error_code::invalid, fmt::format("skipBytes {} is past the end: line {} has {} bytes",
                                                    skip_bytes_, first_, skipped_bytes_));
  }

  std::int64_t first_;
  std::int64_t end_;
  std::int64_t skip_bytes_;
  std::int64_t skipped_bytes_{};
  /// Excludes the skipped bytes.
  std::int64_t first_line_bytes_{};
  std::int64_t line_ = 1;
  bool after_return_{};
  bool mid_line_{};
  std::string text_;
};

} // namespace

result<std::string> read_lines(const file_limits& limits, const json::value& arguments) {
  const auto place = confine(limits, text_argument(arguments, "path"), file_use::read);
  if (!place) return std::unexpected{place.error()};
  if (const auto usable = place->require_file(); !usable) return std::unexpected{usable.error()};
  const file_descriptor file{::open(place->target_handle().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) return file_failure("read", place->shown);

  line_window window{std::max<std::int64_t>(1, number_argument(arguments, "offset").value_or(1)),
                     number_argument(arguments, "limit").value_or(default_lines),
                     number_argument(arguments, "skipBytes").value_or(0)};
  std::string buffer(64 * 1024, '\0');
  for (std::size_t passed = 0; passed < max_skipped_bytes;) {
    const auto size = ::read(file.get(), buffer.data(), buffer.size());
    if (size < 0) return file_failure("read", place->shown);
    if (size == 0) return window.at_end_of_file().transform(decode_tool_text);
    std::string_view bytes{buffer.data(), static_cast<std::size_t>(size)};
    if (passed == 0 && bytes.substr(0, 8192).contains('\0'))
      return failure(error_code::invalid, place->shown + " is not UTF-8 text: it is binary, or UTF-16");
    if (passed == 0) bytes = without_byte_order_mark(bytes);
    if (!window.take(bytes)) return window.with_more_to_come().transform(decode_tool_text);
    passed += static_cast<std::size_t>(size);
  }
  return failure(error_code::invalid,
                 "that offset is beyond the first 256 MiB of the file, which is all that read sees");
}

result<std::string> list_folder(const file_limits& limits, const json::value& arguments) {
  const auto place = confine(limits, text_argument(arguments, "path"), file_use::read);
  if (!place) return std::unexpected{place.error()};
  if (!place->target) return failure(error_code::not_found, place->shown + " does not exist");
  std::error_code fault;
  std::filesystem::directory_iterator entries{place->target_handle(), fault};
  if (fault)
    return failure(error_code::invalid, fmt::format("cannot list {}: {}", place->shown, fault.message()));

  std::set<std::string> names;
  std::size_t count = 0;
  for (const auto& entry : entries) {
    const std::string_view mark = entry.is_symlink(fault) ? "@" : entry.is_directory(fault) ? "/" : "";
    names.insert(entry.path().filename().string().append(mark));
    if (names.size() > max_entries) names.erase(std::prev(names.end()));
    if (++count == max_scanned_entries) break;
  }
  if (count == 0) return "[empty folder]";
  auto text = fmt::format("{}", fmt::join(names, "\n"));
  if (count > names.size())
    text += fmt::format("\n[truncated: at least {} more entries]", count - names.size());
  return decode_tool_text(std::move(text));
}

} // namespace holdfast
