#include "app/service/unit_file.hpp"

#include "app/cli/command.hpp"
#include "app/io/crypto.hpp"
#include "app/service/notifications.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// After the drain, what still runs is marked and the shutdown is recorded.
constexpr duration stop_time = default_drain_budget + 1min;

constexpr std::string_view unit_template = R"([Unit]
Description=Holdfast gateway
Documentation=man:holdfast(1)
{ordering}# Never give up. After repeated crashes, the gateway's own breaker holds back the likely causes.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={program} gateway run
WorkingDirectory=~
{environment}TimeoutStartSec={start_seconds}
WatchdogSec=120
# Longer than the drain.
TimeoutStopSec={stop_seconds}
Restart=on-failure
RestartSec=2
RestartForceExitStatus=SIGHUP
# A bad config stays bad.
RestartPreventExitStatus={bad_config}
# Agents' commands outlive the gateway, and the gateway outlives one that runs out of memory.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy={target}
)";

bool is_control(unsigned char byte) {
  return byte < ' ' || byte == 0x7f;
}

/// As systemd.syntax(7) has it. A `%` would begin a specifier.
std::string unit_word(std::string_view text) {
  std::string word = "\"";
  for (const char byte : text) {
    if (byte == '%') word += '%';
    if (byte == '"' || byte == '\\') word += '\\';
    word += is_control(byte) ? fmt::format("\\x{:02x}", int{byte}) : std::string{byte};
  }
  return word + '"';
}

std::string environment_line(std::string_view name, std::string_view value) {
  return fmt::format("Environment={}\n", unit_word(fmt::format("{}={}", name, value)));
}

std::string heading_for(std::string_view body) {
  return fmt::format("# Written by `holdfast gateway install` ({}). Add to it with `systemctl edit`.\n",
                     to_hex(sha256(body)).substr(0, 12));
}

} // namespace

result<std::string> unit_text(const unit_plan& plan) {
  const auto& program = plan.program.native();
  if (program.find_first_of("\"'\\") != std::string::npos || std::ranges::any_of(program, is_control) ||
      !is_valid_utf8(program))
    return failure(
        error_code::invalid,
        fmt::format("systemd starts no program with a quote, a backslash or an unprintable character "
                    "in its path; run holdfast through a link from another place than {}",
                    program));
  auto variables = plan.variables;
  variables["HOLDFAST_STATE_DIR"] = plan.state;
  std::string environment;
  for (const auto& [name, value] : variables) {
    if (!is_valid_utf8(value))
      return failure(error_code::invalid, fmt::format("{} is not UTF-8, so systemd would drop it", name));
    environment += environment_line(name, value);
  }
  const bool system = plan.scope == unit_scope::system;
  const auto body = fmt::format(
      unit_template,
      fmt::arg("ordering", system ? "Wants=network-online.target\nAfter=network-online.target\n" : ""),
      // The colon keeps a `$` as it is.
      fmt::arg("program", unit_word(':' + program)), fmt::arg("environment", environment),
      fmt::arg("start_seconds", longest_start / 1s), fmt::arg("stop_seconds", stop_time / 1s),
      fmt::arg("bad_config", std::to_underlying(exit_status::bad_config)),
      fmt::arg("target", system ? "multi-user.target" : "default.target"));
  return heading_for(body) + body;
}

bool is_our_unit(std::string_view text) {
  return text.starts_with(heading_for(text.substr(text.find('\n') + 1)));
}

bool unit_serves(std::string_view text, const std::filesystem::path& state) {
  return text.contains('\n' + environment_line("HOLDFAST_STATE_DIR", state.native()));
}

} // namespace holdfast
