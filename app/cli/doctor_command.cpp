#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/doctor/checks.hpp"

namespace holdfast {

namespace {

void check_running(invocation& call, std::vector<finding>& findings) {
  check_report gateway{"gateway", findings};
  json::value status;
  try {
    if (call.running_gateway())
      status = call.request("status");
    else
      gateway.warning("it is not running", "holdfast gateway run");
  } catch (const command_failure& fault) {
    gateway.problem(fault.what(), "see `holdfast logs`, and check --url and --token");
  }
  if (status.is_null())
    return check_report{"channels", findings}.skipped("only a running gateway connects to them");
  check_gateway(gateway, status);
  check_channels({"channels", findings}, status);
}

void doctor(invocation& call) {
  const auto& paths = call.paths();
  std::vector<finding> findings;
  const auto config = check_config({"config", findings}, paths);
  check_permissions({"permissions", findings}, paths, config);
  check_disk({"disk", findings}, paths);
  check_machine({"machine", findings});
  check_database({"database", findings}, paths);
  if (config && !call.has("offline"))
    check_models({"model", findings}, *config);
  else
    check_report{"model", findings}.skipped(config ? "--offline was given" : "it needs a valid config");
  check_running(call, findings);

  const auto problems = std::ranges::count(findings, finding_level::problem, &finding::level);
  call.show({{"ok", problems == 0}, {"findings", to_json(findings)}}, [&] {
    for (const auto& found : findings) {
      print_line(fmt::format("{:9}{:13}{}", name_of(found.level), found.check, found.message));
      if (found.fix) print_line(fmt::format("{:22}Fix: {}", "", *found.fix));
    }
  });
  if (problems > 0)
    throw command_failure(fmt::format("{} problem{} found", problems, problems == 1 ? "" : "s"));
}

} // namespace

void add_doctor_commands(command_list& commands) {
  commands.push_back({.words = "doctor",
                      .summary = "Check the set-up, and say how to fix what is wrong",
                      .options = {{"offline", "", "Send no request to a model"}},
                      .run = doctor});
}

} // namespace holdfast
