// The agent's own control of the gateway. It never restarts anything itself: a result with a restart note
// ends the turn and leaves the sentinel in one commit, and the restart follows from that.
#include <fmt/ranges.h>

#include "actors/tools/arguments.hpp"
#include "app/io/json_fields.hpp"
#include "app/restarts/live_config.hpp"
#include "app/restarts/preflight.hpp"
#include "app/tools/tool_host.hpp"
#include "config/json5.hpp"

namespace holdfast {

namespace {

constexpr std::string_view schema = R"({"type": "object", "required": ["action"], "properties": {
  "action": {"type": "string", "enum": ["restart", "config.get", "config.patch", "update.run"]},
  "note": {"type": "string", "description": "What to continue with after a restart."},
  "path": {"type": "string", "description": "For config.get: a key such as agents.defaults.model."},
  "patch": {"type": "object", "description": "For config.patch: a JSON merge patch. null removes a key."}}})";

void finish_with_restart(const tool_call& call, std::string text) {
  call.finish(
      {.text = std::move(text), .restart_note = std::string{text_argument(call.arguments(), "note")}});
}

void read_config(const settings& config, const tool_call& call) {
  const auto value = setting_at(redacted_view(config), text_argument(call.arguments(), "path"));
  if (!value) return call.fail(value.error().message);
  call.succeed(pretty_json(*value));
}

void patch_config(live_config& config, const tool_call& call) {
  const auto* changes = value_at(call.arguments(), "patch").if_object();
  if (!changes) return call.fail("config.patch needs a patch.");
  config.patch(*changes, [call](const result<settings_change>& change) {
    if (!change) return call.fail("The config is unchanged: " + change.error().message);
    if (change->keys.empty())
      return call.succeed("The file has the patch, and no setting in force differs from it.");
    const auto changed = fmt::format("Changed {}.", fmt::join(change->keys, ", "));
    if (!change->needs_restart) return call.succeed(changed + " It is in force now.");
    finish_with_restart(call, changed + " The gateway restarts to apply it.");
  });
}

void restart(gateway_context& gateway, bool only_to_update, const tool_call& call) {
  check_restart(gateway, [only_to_update, call](const result<std::optional<std::string>>& update) {
    if (!update) return call.fail(update.error().message);
    if (*update)
      return finish_with_restart(call, fmt::format("The gateway restarts as version {}.", **update));
    if (only_to_update)
      return call.succeed("The installed program is already running. Install a new one first.");
    finish_with_restart(call, "The gateway restarts.");
  });
}

void run(gateway_context& gateway, const tool_call& call) {
  const auto action = text_argument(call.arguments(), "action");
  if (action == "config.get") return read_config(*gateway.config.get(), call);
  // A patch too, since one that needs a restart would otherwise be written and never take effect.
  if (!call.may_restart())
    return call.fail(
        "Agents have restarted the gateway too often within the last hour. Leave this to the user.");
  if (action == "config.patch") return patch_config(gateway.get<live_config>(), call);
  restart(gateway, action == "update.run", call);
}

} // namespace

void install_gateway_tool(gateway_context& gateway) {
  tool_spec spec{
      .name = "gateway",
      .description =
          "Restart the gateway that runs you, read or patch its config, or switch to a newly installed "
          "version. A restart ends this turn, and you continue afterwards with your note.",
      .parameters = tool_schema(schema),
      // A patch that is applied twice is the same as once.
      .effect = effect_class::keyed,
      .ordered = true,
      .owner_only = true};
  gateway.get<tool_host>().offer("gateway",
                                 {{.spec = std::move(spec), .run = std::bind_front(run, std::ref(gateway))}});
}

} // namespace holdfast
