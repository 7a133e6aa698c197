// Listing and managing sessions.
#include "app/conversations/eraser.hpp"
#include "app/conversations/submissions.hpp"
#include "app/conversations/wire_shapes.hpp"
#include "app/gateway/context.hpp"
#include "app/io/crypto.hpp"
#include "messages/text.hpp"
#include "messages/thinking.hpp"
#include "persistence/queries/session_views.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t max_listed = 10'000;
constexpr std::size_t preview_bytes = 120;

struct list_params {
  std::int64_t limit = 200;
  std::int64_t offset{};
  holdfast::agent_id agent_id;
  std::optional<std::string> search;
  std::optional<std::string> label;
  std::optional<session_key> spawned_by;
  std::optional<int> active_minutes;
  bool include_derived_titles{};
  bool include_last_message{};
};
BOOST_DESCRIBE_STRUCT(list_params, (),
                      (limit, offset, agent_id, search, label, spawned_by, active_minutes,
                       include_derived_titles, include_last_message))

struct key_params {
  std::string key;
  holdfast::agent_id agent_id;
};
BOOST_DESCRIBE_STRUCT(key_params, (), (key, agent_id))

struct delete_params {
  std::string key;
  holdfast::agent_id agent_id;
  /// OpenClaw's schema has no room for `erased`, so only a client that asks is told.
  bool report_erasure{};
};
BOOST_DESCRIBE_STRUCT(delete_params, (), (key, agent_id, report_erasure))

struct resolve_params {
  std::string key;
  holdfast::agent_id agent_id;
  std::optional<std::string> label;
  std::optional<transcript_id> session_id;
  bool allow_missing{};
};
BOOST_DESCRIBE_STRUCT(resolve_params, (), (key, agent_id, label, session_id, allow_missing))

struct patch_params {
  std::string key;
  holdfast::agent_id agent_id;
  std::optional<std::string> label;
  std::optional<std::string> model;
  std::optional<std::string> thinking_level;
  std::optional<verbosity> verbose_level;
};
BOOST_DESCRIBE_STRUCT(patch_params, (), (key, agent_id, label, model, thinking_level, verbose_level))

/// A parameter that we do not know is passed over, but these would leave a session less restricted than
/// asked.
constexpr std::array unsupported_restrictions{
    "permissionMode", "toolOverrides",      "execSecurity",      "execAsk",  "execHost",
    "sendPolicy",     "inheritedToolAllow", "inheritedToolDeny", "incognito"};

json::object shape_of(database& db, const settings& config, const session_row& row) {
  return session_shape(db, config, row, open_turns(db, row.key));
}

std::string preview_of(const entry& stored) {
  return std::string{first_bytes(text_of(stored.blocks), preview_bytes)};
}

json::value list(database& db, const settings& config, const list_params& params) {
  session_filter filter{.search = params.search, .label = params.label, .parent = params.spawned_by};
  if (params.agent_id) filter.key_prefix = fmt::format("agent:{}:", params.agent_id);
  if (params.active_minutes) filter.updated_since = wall_now() - std::chrono::minutes{*params.active_minutes};
  const auto limit = std::min(params.limit, max_listed);
  json::array sessions;
  for (const auto& row : list_sessions(db, filter, params.offset, limit)) {
    auto shape = shape_of(db, config, row);
    if (params.include_derived_titles)
      if (const auto first = first_input(db, row.transcript)) shape["derivedTitle"] = preview_of(*first);
    if (params.include_last_message)
      for (const auto& last :
           shown_entries(db, row.transcript, std::numeric_limits<std::int64_t>::max(), 0, 1))
        shape["lastMessagePreview"] = preview_of(last);
    sessions.push_back(std::move(shape));
  }
  const auto count = std::ssize(sessions);
  const auto total = count_sessions(db, filter);
  json::object answer{
      {"ts", to_json(wall_now())},
      {"count", count},
      {"totalCount", total},
      {"hasMore", params.offset + count < total},
      {"defaults", session_defaults(config, params.agent_id ? params.agent_id : config.default_agent)}};
  if (params.offset + count < total) answer.emplace("nextOffset", params.offset + count);
  answer.emplace("sessions", std::move(sessions));
  return answer;
}

result<json::value> resolve(database& db, const settings& config, const resolve_params& params) {
  std::vector<session_row> found;
  if (params.label || params.session_id) {
    found = list_sessions(db, {.label = params.label, .transcript = params.session_id}, 0, 2);
  } else {
    const auto key = session_named(config, params.key, params.agent_id);
    if (!key) return std::unexpected{key.error()};
    if (auto row = find_session(db, *key)) found.push_back(std::move(*row));
  }
  if (found.size() > 1) return failure(error_code::invalid, "more than one session has that label");
  if (!found.empty())
    return json::value{
        {"ok", true}, {"key", found.front().key.value}, {"agentId", agent_of(found.front().key).value}};
  if (params.allow_missing) return json::value(json::object{{"ok", false}});
  return failure(error_code::not_found, "there is no such session");
}

/// Answers with the session, once the actor has changed it.
sink<result<session_row>> answer_with_entry(gateway_context& gateway, const method_call& call) {
  return [&gateway, call](result<session_row> row) {
    if (!row) return call.refuse(row.error());
    gateway.pool.query(
        [config = gateway.config.get(), row = std::move(*row)](database& db) {
          const auto shape = shape_of(db, *config, row);
          return json::value{
              {"ok", true}, {"key", row.key.value}, {"sessionId", to_json(row.transcript)}, {"entry", shape}};
        },
        call);
  };
}

/// A null clears a setting, which the session takes as an empty string.
result<patch_params> read_patch(json::object given) {
  for (const auto* key : unsupported_restrictions)
    if (const auto* value = given.if_contains(key); value && !value->is_null() && *value != false)
      return failure(error_code::invalid,
                     fmt::format("{} cannot be set for one session; use the config", key));
  for (const auto* key : {"label", "model", "thinkingLevel"})
    if (auto* value = given.if_contains(key); value && value->is_null()) *value = "";
  if (auto* value = given.if_contains("verboseLevel"); value && value->is_null()) *value = "on";
  return from_json<patch_params>(given);
}

result<session_key> session_to_change(const settings& config, std::string_view key, const agent_id& agent) {
  auto session = session_named(config, key, agent);
  if (session && !config.agent(agent_of(*session)))
    return failure(error_code::not_found,
                   fmt::format("there is no agent \"{}\" in the config", agent_of(*session)));
  return session;
}

void patch(gateway_context& gateway, json::object given, const method_call& call) {
  auto params = read_patch(std::move(given));
  if (!params) return call.refuse(params.error());
  const auto config = gateway.config.get();
  const auto session = session_to_change(*config, params->key, params->agent_id);
  if (!session) return call.refuse(session.error());
  if (params->label.value_or("").size() > max_key_bytes)
    return call.refuse({error_code::invalid, fmt::format("a label has at most {} bytes", max_key_bytes)});
  if (params->model && !params->model->empty()) {
    const auto model = config->find_model(*params->model);
    if (!model) return call.refuse(model.error());
    params->model = model->name;
  }
  if (params->thinking_level && !params->thinking_level->empty())
    if (const auto level = parse_thinking_level(*params->thinking_level); !level)
      return call.refuse({error_code::invalid, "thinkingLevel " + level.error().message});
  const patch_session change{
      .label = params->label,
      .options = turn_options{.model = params->model, .thinking = params->thinking_level},
      .verbose_level = params->verbose_level};
  gateway.get<submissions>().in_order(*session, [&gateway, key = *session, change, call] {
    gateway.actors.request<session_protocol>(key.value, change, answer_with_entry(gateway, call));
  });
}

void create(gateway_context& gateway, json::object given, const method_call& call) {
  for (const auto* key : {"message", "task", "fork"})
    if (const auto* value = given.if_contains(key); value && !value->is_null() && *value != false)
      return call.refuse(
          {error_code::invalid,
           fmt::format("sessions.create does not take {}; create the session, then use chat.send", key)});
  given.emplace("key", random_uuid());
  patch(gateway, std::move(given), call);
}

void reset(gateway_context& gateway, const key_params& params, const method_call& call) {
  const auto session = session_to_change(*gateway.config.get(), params.key, params.agent_id);
  if (!session) return call.refuse(session.error());
  gateway.get<submissions>().in_order(*session, [&gateway, key = *session, call] {
    gateway.actors.request<session_protocol>(key.value, reset_session{}, answer_with_entry(gateway, call));
  });
}

void erase_session(gateway_context& gateway, const delete_params& params, const method_call& call) {
  const auto session = session_named(*gateway.config.get(), params.key, params.agent_id);
  if (!session) return call.refuse(session.error());
  const auto then = gateway.on_loop([&gateway, call, params, key = *session](const result<bool>& existed) {
    if (!existed) return call.refuse(existed.error());
    gateway.get<eraser>().await([call, params, key, deleted = *existed](bool erased) {
      json::object answer{
          {"ok", true}, {"key", key.value}, {"deleted", deleted}, {"archived", json::array{}}};
      if (params.report_erasure) answer.emplace("erased", erased);
      call.answer(std::move(answer));
    });
  });
  gateway.get<submissions>().in_order(*session, [&gateway, key = *session, then] {
    gateway.actors.request<session_protocol>(key.value, delete_session{}, then);
  });
}

result<json::value> describe(database& db, const settings& config, const key_params& params) {
  return session_named(config, params.key, params.agent_id).transform([&](const session_key& key) {
    const auto row = find_session(db, key);
    return json::value(
        json::object{{"session", row ? json::value(shape_of(db, config, *row)) : json::value()}});
  });
}

template <class Params, class Read>
void add_query(gateway_context& gateway, std::string name, Read read) {
  gateway.methods.add<Params>(
      std::move(name), scope::read, [&gateway, read](Params params, const method_call& call) {
        gateway.pool.query([read, config = gateway.config.get(),
                            params = std::move(params)](database& db) { return read(db, *config, params); },
                           call);
      });
}

} // namespace

void install_session_methods(gateway_context& gateway) {
  gateway.keep<eraser>(gateway);
  add_query<list_params>(
      gateway, "sessions.list",
      [](database& db, const settings& config, const list_params& params) -> result<json::value> {
        if (params.limit < 1 || params.offset < 0)
          return failure(error_code::invalid, "limit must be at least 1, and offset at least 0");
        return list(db, config, params);
      });
  add_query<key_params>(gateway, "sessions.describe", describe);
  add_query<resolve_params>(gateway, "sessions.resolve", resolve);
  auto& methods = gateway.methods;
  methods.add<json::object>("sessions.create", scope::write, std::bind_front(create, std::ref(gateway)));
  methods.add<json::object>("sessions.patch", scope::write, std::bind_front(patch, std::ref(gateway)));
  methods.add<key_params>("sessions.reset", scope::admin, std::bind_front(reset, std::ref(gateway)));
  methods.add<delete_params>("sessions.delete", scope::admin,
                             std::bind_front(erase_session, std::ref(gateway)));
  for (const bool wanted : {true, false})
    methods.add<no_params>(wanted ? "sessions.subscribe" : "sessions.unsubscribe", scope::read,
                           [wanted](no_params, const method_call& call) {
                             call.from()->subscribe(topic::session_changes, wanted);
                             call.answer(json::object{{"subscribed", wanted}});
                           });
}

} // namespace holdfast
