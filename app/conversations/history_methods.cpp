// Reading a conversation.
#include <limits>

#include "app/conversations/run_feed.hpp"
#include "app/conversations/wire_shapes.hpp"
#include "persistence/queries/session_views.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t max_page_entries = 10'000;
constexpr std::size_t max_page_bytes = 6 * 1024 * 1024;
constexpr std::int64_t entries_per_read = 32;

struct history_params {
  std::optional<std::string> session_key;
  /// What `sessions.get` calls it.
  std::string key;
  holdfast::agent_id agent_id;
  std::int64_t limit = 200;
  std::int64_t offset{};
  std::int64_t before = std::numeric_limits<std::int64_t>::max();
};
BOOST_DESCRIBE_STRUCT(history_params, (), (session_key, key, agent_id, limit, offset, before))

struct history_page {
  serialized_json answer;
  std::optional<turn_row> begun;
};

std::size_t bytes_in(const std::vector<block>& blocks) {
  std::size_t bytes = 0;
  for (const auto& part : blocks)
    bytes += std::visit(overloaded{[](const text_block& words) { return words.text.size(); },
                                   [](const tool_call_block& call) { return call.arguments.size(); },
                                   [](const tool_result_block& outcome) { return outcome.text.size(); },
                                   [](const auto&) { return std::size_t{}; }},
                        part);
  return bytes;
}

/// Reads back from the newest, a little at a time, until the page is full.
void add_messages(json::object& answer, database& db, transcript_id transcript,
                  const history_params& params) {
  const auto limit = static_cast<std::size_t>(std::min(params.limit, max_page_entries));
  std::vector<entry> page;
  std::size_t bytes = 0;
  bool more = false;
  for (auto batch = shown_entries(db, transcript, params.before, params.offset,
                                  std::min(params.limit, entries_per_read) + 1);
       !batch.empty(); batch = shown_entries(db, transcript, page.back().position, 0, entries_per_read)) {
    for (auto& stored : batch) {
      bytes += bytes_in(stored.blocks);
      more = page.size() == limit || (bytes > max_page_bytes && !page.empty());
      if (more) break;
      page.push_back(std::move(stored));
    }
    if (more) break;
  }
  json::array messages;
  turn_id turn;
  std::optional<run_id> run;
  for (const auto& stored : std::views::reverse(page)) {
    if (std::exchange(turn, stored.turn) != stored.turn) run = run_of(db, turn);
    for (auto& message : messages_of(stored, run)) messages.push_back(std::move(message));
  }
  answer.emplace("messages", std::move(messages));
  answer.emplace("hasMore", more);
  if (more)
    answer.insert({{"nextBefore", page.back().position}, {"nextOffset", params.offset + std::ssize(page)}});
}

json::object pending_shape(database& db, const session_key& session, const std::vector<turn_row>& open) {
  json::array items;
  std::int64_t total = 0;
  std::size_t bytes = 0;
  for (auto& input : open.empty() ? std::vector<input_row>{} : pending_inputs(db, session)) {
    const auto turn = std::ranges::find(open, input.turn, &turn_row::id);
    if (turn == open.end() || turn->kind != turn_kind::message) continue;
    ++total;
    bytes += bytes_in(input.blocks);
    if (bytes > max_page_bytes) continue;
    auto message =
        messages_of({.role = speaker::user, .at = turn->accepted_at, .blocks = std::move(input.blocks)},
                    turn->run)
            .at(0);
    message.as_object().erase("__openclaw");
    items.push_back({{"id", to_json(turn->id)},
                     {"runId", turn->run.value},
                     {"acceptedAt", to_json(turn->accepted_at)},
                     {"state", "queued"},
                     {"message", std::move(message)}});
  }
  return {{"items", std::move(items)}, {"total", total}};
}

history_page read_page(database& db, const settings& config, const session_key& session,
                       const history_params& params) {
  const auto row = find_session(db, session).value_or(session_row{.key = session});
  const auto open = open_turns(db, session);
  json::object answer{{"sessionKey", session.value},
                      {"sessionInfo", session_shape(db, config, row, open)},
                      {"defaults", session_defaults(config, agent_of(session))},
                      {"pendingInputs", pending_shape(db, session, open)}};
  if (row.transcript) answer.emplace("sessionId", to_json(row.transcript));
  add_messages(answer, db, row.transcript, params);
  history_page page{{json::serialize(answer)}};
  for (const auto& turn : open)
    if (turn.stage != turn_stage::queued) page.begun = turn;
  return page;
}

/// `object` has members already.
void add_member(serialized_json& object, std::string_view name, const json::value& value) {
  object.text.back() = ',';
  object.text.append(json::serialize(json::object{{name, value}}), 1);
}

void answer_history(gateway_context& gateway, const session_key& session, const history_params& params,
                    const method_call& call, int retries) {
  gateway.pool.query([config = gateway.config.get(), session,
                      params](database& db) { return read_page(db, *config, session, params); },
                     [=, &gateway](result<history_page> page) {
                       if (!page) return call.refuse(page.error());
                       if (const auto& turn = page->begun) {
                         const auto* text = gateway.get<run_feed>().text_of(turn->run);
                         // The run may have ended since the snapshot. Its last event has then gone out, and a
                         // client that was told now that it runs would wait for ever.
                         if (!text && turn->stage == turn_stage::running && retries > 0)
                           return answer_history(gateway, session, params, call, retries - 1);
                         add_member(page->answer, "inFlightRun",
                                    {{"runId", turn->run.value}, {"text", text ? *text : ""}});
                       }
                       call.answer_serialized(page->answer);
                     });
}

} // namespace

void install_history_methods(gateway_context& gateway) {
  for (const auto* name : {"chat.history", "sessions.get"})
    gateway.methods.add<history_params>(
        name, scope::read, [&gateway](const history_params& params, const method_call& call) {
          const auto session =
              session_named(*gateway.config.get(), params.session_key.value_or(params.key), params.agent_id);
          if (!session) return call.refuse(session.error());
          if (params.limit < 1 || params.offset < 0)
            return call.refuse({error_code::invalid, "limit must be at least 1, and offset at least 0"});
          answer_history(gateway, *session, params, call, 2);
        });
}

} // namespace holdfast
