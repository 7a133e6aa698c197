#include "app/gateway/logging.hpp"

#include <unistd.h>

#include <set>

#include <spdlog/spdlog.h>
#include <boost/algorithm/string/replace.hpp>

#include "app/diagnostics/log_file.hpp"
#include "app/io/time_text.hpp"
#include "config/settings.hpp"
#include "messages/log_record.hpp"

namespace holdfast {

namespace {

/// A shorter one is a placeholder, such as the key "none" for a local model, and occurs in ordinary words.
constexpr std::size_t min_secret_bytes = 8;

} // namespace

void start_logging(const settings& config) {
  static_assert(std::to_underlying(log_threshold::silent) == spdlog::level::off,
                "the levels are in spdlog's order");
  spdlog::set_level(static_cast<spdlog::level::level_enum>(config.logging.level));
  // A key that has left the config may still be quoted in the answer to an earlier request.
  static std::set<std::string> known_secrets;
  known_secrets.insert(config.secrets.begin(), config.secrets.end());
  set_log_writer([file = log_file{config.paths.logs()}, style = config.logging.console_style,
                  secrets = known_secrets](log_record record) mutable {
    record.time = iso_time(wall_now());
    // Plugins and servers word their own errors, and may quote a key.
    for (const auto& secret : secrets)
      if (secret.size() >= min_secret_bytes) boost::replace_all(record.message, secret, "[hidden]");
    const auto structured = json::serialize(to_json(record));
    file.append(structured);
    write_all(STDERR_FILENO, (style == log_style::json ? structured : log_text(record)) + '\n');
  });
}

} // namespace holdfast
