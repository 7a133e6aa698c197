#include <unistd.h>

#include "actors/scheduler/schedule.hpp"
#include "app/doctor/checks.hpp"
#include "app/io/child_output.hpp"
#include "app/net/curl_transfer.hpp"

namespace holdfast {

namespace {

constexpr duration loader_patience = 30s;

void check_helper(check_report& report, std::string_view name, std::string_view needed_for) {
  // With this variable the loader lists the program's libraries, and does not run it.
  child_plan plan{.program = sibling_program(name), .environment = whole_environment()};
  plan.environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  const auto libraries = output_of(std::move(plan), loader_patience);
  if (!libraries)
    return report.problem(fmt::format("{} cannot run: {}", needed_for, libraries.error().message),
                          fmt::format("install {} beside holdfast", name));
  if (const auto end = libraries->find(" => not found"); end != std::string::npos) {
    const auto start = libraries->rfind('\t', end) + 1;
    report.problem(
        fmt::format("{} cannot run: {} needs {}", needed_for, name, libraries->substr(start, end - start)),
        "install the package that has this library");
  }
}

} // namespace

void check_machine(check_report report) {
  check_helper(report, "holdfast-runner", "shell commands");
  check_helper(report, "holdfast-script", "Code Mode scripts");
  check_helper(report, "holdfast-tether", "local MCP servers");
  check_helper(report, "holdfast-page-text", "web_fetch calls");
  if (!find_zone("Etc/UTC"))
    report.warning("there are no time zones, so a schedule cannot name one", "sudo apt install tzdata");
  if (::access(default_ca_file(), R_OK) != 0)
    report.warning(fmt::format("{} cannot be read, so no HTTPS server is trusted", default_ca_file()),
                   "sudo apt install ca-certificates, or correct SSL_CERT_FILE");
  if (::access("/bin/bash", X_OK) != 0)
    report.warning("there is no /bin/bash, so commands run in /bin/sh", "sudo apt install bash");
  report.ok_if_nothing_found("the helper programs, time zones, CA certificates and bash are there");
}

} // namespace holdfast
