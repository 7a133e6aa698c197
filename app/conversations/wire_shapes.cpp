#include "app/conversations/wire_shapes.hpp"

#include "persistence/queries/session_views.hpp"

namespace holdfast {

namespace {

json::value text_part(std::string_view text) {
  return {{"type", "text"}, {"text", text}};
}

json::array content_of(const std::vector<block>& blocks) {
  json::array content;
  for (const auto& part : blocks) {
    if (const auto* words = std::get_if<text_block>(&part)) content.push_back(text_part(words->text));
    if (const auto* call = std::get_if<tool_call_block>(&part))
      content.push_back({{"type", "toolCall"},
                         {"id", call->id},
                         {"name", call->name},
                         {"arguments", parse_json(call->arguments).value_or(json::string{call->arguments})}});
    if (const auto* file = std::get_if<attachment_block>(&part))
      content.push_back({{"type", "attachment"},
                         {"fileName", file->name},
                         {"mimeType", file->media_type},
                         {"sizeBytes", file->size},
                         {"digest", file->digest}});
  }
  return content;
}

json::object message_head(const entry& stored, const std::optional<run_id>& run, std::string_view role,
                          std::size_t index) {
  json::object identity{{"id", fmt::format("{}-{}-{}", stored.transcript, stored.position, index)},
                        {"seq", stored.position}};
  json::object message{{"role", role}, {"timestamp", to_json(stored.at)}, {"source", name_of(stored.source)}};
  if (run) message["runId"] = identity["runId"] = run->value;
  // OpenClaw's clients match what they saw live with the history by this.
  message.emplace("__openclaw", std::move(identity));
  return message;
}

void add_model(json::object& shape, const settings& config, const std::string& name) {
  const auto slash = name.find('/');
  shape["modelProvider"] = name.substr(0, slash);
  shape["model"] = name.substr(slash + 1);
  if (const auto found = config.find_model(name)) shape["contextTokens"] = found->model.context_window.value;
}

std::string_view status_of(const session_row& row, const std::vector<turn_row>& open) {
  if (open.empty()) return row.wedged ? "failed" : row.aborted_last_run ? "killed" : "done";
  return std::ranges::all_of(open, [](const turn_row& turn) { return turn.stage == turn_stage::queued; })
             ? "queued"
             : "running";
}

} // namespace

result<session_key> session_named(const settings& config, std::string_view key, const agent_id& agent) {
  return parse_session_key(key, agent ? agent : config.default_agent);
}

json::object assistant_message(std::string_view text, wall_time at) {
  json::object message{{"role", "assistant"}, {"timestamp", at.time_since_epoch().count()}};
  message["content"].emplace_array().push_back(text_part(text));
  return message;
}

json::object usage_shape(const token_usage& usage) {
  auto shape = to_json(usage).as_object();
  shape.emplace("totalTokens", usage.input + usage.output);
  return shape;
}

json::array messages_of(const entry& stored, const std::optional<run_id>& run) {
  json::array messages;
  for (const auto& part : stored.blocks) {
    const auto* outcome = std::get_if<tool_result_block>(&part);
    if (!outcome) continue;
    auto message = message_head(stored, run, "toolResult", messages.size());
    message.insert(
        {{"toolCallId", outcome->id}, {"toolName", outcome->name}, {"isError", outcome->is_error}});
    message["content"].emplace_array().push_back(text_part(outcome->text));
    messages.push_back(std::move(message));
  }
  if (!messages.empty()) return messages;

  auto message = message_head(stored, run, name_of(stored.role), 0);
  const bool plain = std::ranges::all_of(
      stored.blocks, [](const block& part) { return std::holds_alternative<text_block>(part); });
  if (stored.role == speaker::user && plain)
    message["content"] = text_of(stored.blocks);
  else
    message["content"] = content_of(stored.blocks);
  if (stored.model) message["model"] = *stored.model;
  if (stored.usage) message["usage"] = usage_shape(*stored.usage);
  messages.push_back(std::move(message));
  return messages;
}

json::object session_defaults(const settings& config, const agent_id& agent) {
  json::object shape;
  if (const auto* found = config.agent(agent)) {
    add_model(shape, config, found->model);
    if (found->thinking) shape["thinkingLevel"] = *found->thinking;
  }
  return shape;
}

json::object session_shape(database& db, const settings& config, const session_row& row,
                           const std::vector<turn_row>& open) {
  const auto agent = agent_of(row.key);
  const auto usage = row.usage.value_or(token_usage{});
  json::array active;
  for (const auto& turn : open) active.emplace_back(turn.run.value);
  auto shape = session_defaults(config, agent);
  shape.insert({{"key", row.key.value},
                {"agentId", agent.value},
                {"kind", is_group(row.key) ? "group" : "direct"},
                {"status", status_of(row, open)},
                {"activeRunIds", std::move(active)},
                {"abortedLastRun", row.aborted_last_run},
                {"verboseLevel", name_of(verbosity_of(db, row.key))},
                {"inputTokens", usage.input},
                {"outputTokens", usage.output},
                {"totalTokens", usage.input + usage.output}});
  if (row.transcript)
    shape.insert({{"sessionId", to_json(row.transcript)},
                  {"createdAt", to_json(row.created_at)},
                  {"updatedAt", to_json(row.updated_at)}});
  if (row.label) shape.insert({{"label", *row.label}, {"displayName", *row.label}});
  if (row.options.model) add_model(shape, config, *row.options.model);
  if (row.options.thinking) shape["thinkingLevel"] = *row.options.thinking;
  if (row.last_route) shape["channel"] = row.last_route->channel;
  if (row.parent) shape.insert({{"spawnedBy", row.parent->value}, {"spawnDepth", row.depth}});
  return shape;
}

} // namespace holdfast
