// The `cron.*` methods and the `automations` tool.
#include "app/io/json_fields.hpp"
#include "app/schedules/job_requests.hpp"
#include "app/tools/tool_host.hpp"

namespace holdfast {

namespace {

constexpr std::string_view tool_description =
    "Schedules reminders and recurring jobs. When a job is due you get its message as a new turn, and by "
    "default your "
    "answer goes to the conversation that you are in now. Write the message as an instruction that makes "
    "sense by "
    "itself. `add` takes `job`. `update` takes `jobId`, and the fields to change in `job`. `get`, `remove`, "
    "`run` "
    "(now) and `runs` (its history) take `jobId`.";

constexpr std::string_view tool_parameters = R"json({
  "type": "object",
  "required": ["action"],
  "properties": {
    "action": {"type": "string", "enum": ["status", "list", "get", "add", "update", "remove", "run", "runs"]},
    "jobId": {"type": "string"},
    "offset": {"type": "integer", "description": "For the next page of list or runs."},
    "job": {"type": "object", "properties": {
      "name": {"type": "string"},
      "enabled": {"type": "boolean"},
      "schedule": {"type": "object", "properties": {
        "kind": {"type": "string", "enum": ["at", "every", "cron"]},
        "at": {"type": "string", "description": "An ISO 8601 time with its offset, or a time from now such as 20m."},
        "everyMs": {"type": "integer"},
        "expr": {"type": "string", "description": "A cron expression, such as 0 9 * * 1-5."},
        "tz": {"type": "string", "description": "An IANA zone, such as Europe/Berlin."}}},
      "payload": {"type": "object", "properties": {
        "kind": {"type": "string", "enum": ["agentTurn", "systemEvent"]},
        "message": {"type": "string"}}},
      "sessionTarget": {"type": "string",
        "description": "current (this conversation; the default for at), isolated (a new session each time; the default otherwise) or main."},
      "delivery": {"type": "object", "properties": {
        "mode": {"type": "string", "enum": ["announce", "none"]},
        "channel": {"type": "string"},
        "to": {"type": "string"}}}}}}})json";

json::value params_for(std::string_view action, const json::value& arguments) {
  if (action == "add")
    return value_at(arguments, "job").is_object() ? value_at(arguments, "job") : json::object{};
  auto params = arguments.as_object();
  params.insert({{"patch", value_at(arguments, "job")}, {"includeDisabled", true}, {"limit", 25}});
  return params;
}

void run_tool(gateway_context& gateway, const tool_call& call) {
  const auto action = text_at(call.arguments(), "action");
  const auto operations = job_operations();
  const auto operation = std::ranges::find(operations, action, &job_operation::name);
  if (operation == operations.end()) return call.fail("There is no such action.");
  operation->start({gateway, params_for(action, call.arguments()),
                    job_author{call.row().session, call.claim().route}, fmt::format("call-{}", call.row().id),
                    [call](const result<json::value>& outcome) {
                      if (outcome) return call.succeed(json::serialize(*outcome));
                      call.fail(outcome.error().message);
                    }});
}

} // namespace

void install_schedules(gateway_context& gateway) {
  gateway.keep<job_lines>(gateway);
  for (const auto& operation : job_operations())
    gateway.methods.insert(
        fmt::format("cron.{}", operation.name),
        {operation.needs, [&gateway, &operation](const json::value& params, const method_call& call) {
           operation.start({.gateway = gateway, .params = params, .answer = call});
         }});
  gateway.get<tool_host>().offer("schedules",
                                 {{.spec = tool_spec{.name = "automations",
                                                     .description = std::string{tool_description},
                                                     .parameters = tool_schema(tool_parameters),
                                                     .effect = effect_class::keyed,
                                                     .ordered = true,
                                                     .owner_only = true},
                                   .run = [&gateway](const tool_call& call) { run_tool(gateway, call); }}});
}

} // namespace holdfast
