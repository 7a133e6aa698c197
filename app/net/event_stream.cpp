#include "app/net/event_stream.hpp"

#include <charconv>
#include <cstdint>
#include <utility>

#include "messages/text.hpp"

namespace holdfast {

namespace {

std::optional<std::chrono::milliseconds> parse_retry_delay(std::string_view digits) {
  std::uint32_t count = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), count);
  if (status != std::errc{} || end != digits.end()) return std::nullopt;
  return std::chrono::milliseconds{count};
}

} // namespace

void event_stream_parser::feed(std::string_view bytes, const handler& on_event) {
  while (!bytes.empty()) {
    if (std::exchange(after_carriage_return_, false) && bytes.front() == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    // Two searches for one byte each are many times faster than one search for either.
    auto line = bytes.substr(0, bytes.find('\n'));
    line = line.substr(0, line.find('\r'));
    if (line.size() == bytes.size()) {
      unfinished_line_.append(line);
      return;
    }
    after_carriage_return_ = bytes[line.size()] == '\r';
    bytes.remove_prefix(line.size() + 1);
    take_line(unfinished_line_.empty() ? line : unfinished_line_.append(line), on_event);
    unfinished_line_.clear();
  }
}

void event_stream_parser::take_line(std::string_view line, const handler& on_event) {
  if (!std::exchange(started_, true)) line = without_byte_order_mark(line);
  if (line.empty()) {
    if (!data_.empty()) on_event({name_, std::string_view{data_}.substr(0, data_.size() - 1), id_});
    name_.clear();
    data_.clear();
    return;
  }
  const auto field = line.substr(0, line.find(':'));
  auto value = line.substr(std::min(line.size(), field.size() + 1));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "data")
    data_.append(value).push_back('\n');
  else if (field == "event")
    name_ = value;
  else if (field == "id")
    id_ = value;
  else if (field == "retry")
    retry_delay_ = parse_retry_delay(value).or_else([this] { return retry_delay_; });
}

} // namespace holdfast
