#include "app/tools/session_tools.hpp"

#include "actors/tools/arguments.hpp"
#include "app/io/time_text.hpp"
#include "messages/text.hpp"
#include "persistence/queries/session_families.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_message_bytes = 4000;
constexpr std::size_t max_answer_bytes = 48 * 1024;

bool sees_everything(const tool_call& call) {
  return call.claim().owner && kind_of(call.row().session) != session_kind::subagent;
}

result<std::string> list(database& db, const tool_call& call) {
  json::array sessions;
  for (const auto& row : recent_sessions_of(db, sees_everything(call) ? session_key{} : call.row().session,
                                            number_argument(call.arguments(), "limit").value_or(50))) {
    json::object shown{{"key", row.key.value},
                       {"kind", name_of(kind_of(row.key))},
                       {"status", open_turns(db, row.key).empty() ? "done" : "running"},
                       {"updatedAt", iso_time(row.updated_at)}};
    if (row.label) shown.emplace("label", *row.label);
    if (row.parent) shown.emplace("spawnedBy", row.parent->value);
    sessions.push_back(std::move(shown));
  }
  return json::serialize(json::object{{"sessions", std::move(sessions)}});
}

std::string content_of(const entry& message, bool with_tools) {
  auto text = text_of(message.blocks);
  const auto add = [&](std::string_view part) { text.append(text.empty() ? "" : "\n").append(part); };
  for (const auto& item : message.blocks) {
    if (const auto* file = std::get_if<attachment_block>(&item))
      add(fmt::format("[attachment {}]", file->name));
    if (!with_tools) continue;
    if (const auto* used = std::get_if<tool_call_block>(&item))
      add(fmt::format("[{} {}]", used->name, used->arguments));
    if (const auto* outcome = std::get_if<tool_result_block>(&item)) add(outcome->text);
  }
  return clip_middle(std::move(text), max_message_bytes);
}

result<std::string> history(database& db, const tool_call& call) {
  const auto& own = call.row().session;
  const auto key = parse_session_key(text_argument(call.arguments(), "sessionKey"), agent_of(own));
  if (!key) return std::unexpected{key.error()};
  const auto row = find_session(db, *key);
  // One answer for both, so that it does not tell which sessions exist.
  if (!row || !(sees_everything(call) || row->key == own || row->parent == own))
    return failure(error_code::not_found, fmt::format("There is no session {} that you may read.", *key));

  const auto limit = static_cast<std::size_t>(number_argument(call.arguments(), "limit").value_or(20));
  json::array messages;
  std::size_t bytes = 0;
  const auto full = [&] { return messages.size() == limit || bytes > max_answer_bytes; };
  auto before = std::numeric_limits<std::int64_t>::max();
  for (int page = 0; page < 50 && before > 1 && !full(); ++page) {
    const auto entries = entries_before(db, row->transcript, before, 20);
    if (entries.empty()) before = 1;
    for (auto item = entries.rbegin(); item != entries.rend() && !full(); ++item) {
      before = item->position;
      const auto text = content_of(*item, flag_argument(call.arguments(), "includeTools"));
      if (text.empty() || item->source == provenance::command || item->source == provenance::guidance)
        continue;
      bytes += text.size() + 80;
      messages.push_back(
          json::object{{"role", name_of(item->role)}, {"at", iso_time(item->at)}, {"text", text}});
    }
  }
  std::ranges::reverse(messages);
  return json::serialize(
      json::object{{"sessionKey", key->value}, {"hasMore", before > 1}, {"messages", std::move(messages)}});
}

} // namespace

std::vector<tool> session_tools(blocking_pool& pool) {
  const auto reader = [&](const char* name, const char* description, std::string_view schema, auto* work) {
    return tool{.spec = tool_spec{name, description, tool_schema(schema), effect_class::replay_safe},
                .run = [&pool, work](const tool_call& call) {
                  pool.query([work, call](database& db) { return work(db, call); }, call);
                }};
  };
  return {reader("sessions_list", "List sessions, newest first.",
                 R"({"type":"object","properties":{"limit":{"type":"integer","minimum":1,"maximum":200}}})",
                 list),
          reader("sessions_history", "Read the latest messages of a session.",
                 R"({"type":"object","required":["sessionKey"],"properties":{"sessionKey":{"type":"string"},
                   "limit":{"type":"integer","minimum":1},"includeTools":{"type":"boolean"}}})",
                 history)};
}

} // namespace holdfast
