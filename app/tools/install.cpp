// The tool host, with the tools that every gateway has.
#include "app/gateway/context.hpp"
#include "app/io/child_process.hpp"
#include "app/tools/files/file_tools.hpp"
#include "app/tools/session_tools.hpp"
#include "app/tools/shell/exec_tool.hpp"
#include "app/tools/shell/process_tool.hpp"
#include "app/tools/tool_host.hpp"
#include "app/tools/web/address_rule.hpp"
#include "app/tools/web/web_fetch.hpp"
#include "config/make_policy.hpp"
#include "messages/log.hpp"
#include "persistence/queries/task_lists.hpp"

namespace holdfast {

namespace {

/// Before the first call: an unmarked copy of the database that was put back issues old call ids again, and
/// such a call must not find another command's result under its name.
void sweep(const spool& folders, const state_paths& paths) {
  const auto calls = folders.calls();
  if (calls.empty()) return;
  database db{paths.database()};
  for (const auto call : calls) {
    if (traces_needed(db, call)) continue;
    log_scope{"tools"}.info("removing the spool folder of call {}, which nothing refers to", call);
    folders.ask_to_stop(call);
    folders.remove(call);
  }
}

} // namespace

void install_tools(gateway_context& gateway) {
  reap_inherited_children(gateway.io);
  const auto& shell = gateway.keep<shell_host>(
      shell_host{gateway.io, gateway.pool, spool{gateway.paths.spool(), sibling_program("holdfast-runner")}});
  sweep(shell.folders, gateway.paths);

  auto& host = gateway.keep<tool_host>(gateway.io);
  host.offer("shell", {exec_tool(shell, gateway.config), process_tool(shell, gateway.actors)});
  host.offer("files", file_tools(gateway.pool, gateway.config));
  host.offer("web", {web_fetch_tool(gateway.http, gateway.pool, sibling_program("holdfast-page-text"),
                                    is_public_address)});
  host.offer("sessions", session_tools(gateway.pool));
  gateway.outside.tools = host.requests();

  gateway.on_policy.add([&](policy& rules) {
    for (const auto& [id, agent] : make_policy(*gateway.config.get(), *host.catalog()).agents)
      rules.agents[id].tools = agent.tools;
  });
  // Tools offered while features are installed are in the first policy anyway.
  gateway.on_started.add([&] { host.on_catalog_change(gateway.recompute_policy); });
}

} // namespace holdfast
