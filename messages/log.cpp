#include "messages/log.hpp"

#include <algorithm>
#include <mutex>
#include <string>

#include <spdlog/spdlog.h>

#include "messages/log_record.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_message_bytes = 16 * 1024;

std::mutex writer_mutex;
std::function<void(log_record)> current_writer;

std::string scoped_text(const log_record& record) {
  auto line = fmt::format("[{}]", record.subsystem);
  if (record.session) line += " session=" + record.session.value;
  if (record.run) line += " run=" + record.run.value;
  line.append(" ").append(record.message);
  // Keys and reasons come from outside, and must not forge a line or steer a terminal.
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  return line;
}

} // namespace

std::string log_text(const log_record& record) {
  return fmt::format("{} {} {}", record.time, record.level, scoped_text(record));
}

void set_log_writer(std::function<void(log_record)> writer) {
  const std::scoped_lock lock{writer_mutex};
  current_writer = std::move(writer);
}

void log_scope::write(log_level level, std::string_view text) const {
  if (!spdlog::should_log(level)) return;
  log_record record{.level = fmt::to_string(spdlog::level::to_string_view(level)),
                    .subsystem = std::string{subsystem},
                    .session = session,
                    .run = run,
                    .message = clip_middle(valid_utf8(text), max_message_bytes)};
  const std::scoped_lock lock{writer_mutex};
  if (current_writer) return current_writer(std::move(record));
  spdlog::log(level, scoped_text(record));
}

} // namespace holdfast
