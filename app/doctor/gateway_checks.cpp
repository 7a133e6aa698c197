#include "app/doctor/checks.hpp"
#include "app/gateway/version.hpp"
#include "app/io/json_fields.hpp"

namespace holdfast {

void check_gateway(check_report report, const json::value& status) {
  if (const auto fault = text_at(status, "health.storageFault"); !fault.empty())
    report.problem("it cannot store anything: " + fault,
                   "free or repair the disk; the gateway then carries on by itself");
  if (flag_at(status, "breaker.tripped"))
    report.problem("it has crashed repeatedly, so the breaker holds channels back",
                   "find the cause with `holdfast recovery` and `holdfast logs --level warn`");
  if (const auto phase = text_at(status, "phase"); phase != "serving")
    report.warning(fmt::format("it is {}, and takes no new message", phase),
                   "`holdfast recovery` shows what it waits for");
  if (const auto refused = text_at(status, "update.refused"); !refused.empty())
    report.warning("it refused an update: " + refused, "install a working program in that place");
  if (const auto version = text_at(status, "version"); version != program_version())
    report.warning(fmt::format("it runs version {}, but this program is {}", version, program_version()),
                   "start it again from this program");
  report.ok_if_nothing_found(
      fmt::format("serving {} (boot {})", text_at(status, "url"), text_at(status, "boot.id")));
}

void check_channels(check_report report, const json::value& status) {
  const auto* channels = value_at(status, "channels").if_object();
  if (!channels || channels->empty()) return report.ok("none is configured");
  for (const auto& channel : *channels) {
    const std::string name = channel.key();
    const auto state = text_at(channel.value(), "state");
    const auto why = text_at(channel.value(), "lastError");
    const auto message = fmt::format("{} is {}{}{}", name, state, why.empty() ? "" : ": ", why);
    if (state == "connected")
      report.ok(message);
    else if (state == "stopped" || state == "held")
      report.warning(message, "holdfast channels start " + name);
    else if (state == "connecting" && why.empty())
      report.warning(message, "run doctor again in a moment");
    else
      report.problem(
          message,
          fmt::format("check the token in channels.{}, the network, and that no other program uses this bot",
                      name));
  }
}

} // namespace holdfast
