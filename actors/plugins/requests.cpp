#include "actors/plugins/requests.hpp"

#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Stored text is always valid UTF-8.
turn_options storable_options(turn_options options) {
  for (auto* text : {&options.model, &options.thinking, &options.extra_system_prompt})
    if (*text) *text = valid_utf8(**text);
  return options;
}

} // namespace

void carry_out(const plugin_surroundings& around, const std::string& plugin, gateway_ask<submit_turn> asked) {
  const auto& turn = asked.command;
  const auto session = parse_session_key(turn.session, around.rules.get()->default_agent);
  auto text = valid_utf8(turn.text);
  if (!session) return asked.then(std::unexpected{session.error()});
  if (trim(text).empty()) return asked.then(failure(error_code::invalid, "a turn needs text"));
  if (turn.key.empty() || valid_utf8(turn.key) != turn.key)
    return asked.then(failure(error_code::invalid, "a turn needs a key, in UTF-8"));
  around.actors.request<session_protocol>(
      session->value,
      // Two plugins may well choose the same key.
      submit{.run = {fmt::format("plugin:{}:{}", plugin, turn.key)},
             .blocks = {text_block{std::move(text)}},
             .claim = {.source = turn_source::plugin, .owner = turn.as_owner, .requester = plugin},
             .options = storable_options(turn.options)},
      [then = std::move(asked.then)](const result<admission>& admitted) {
        then(admitted.transform([](const admission& one) { return turn_accepted{one.turn.run, one.fresh}; }));
      });
}

void carry_out(const plugin_surroundings& around, const std::string& /*plugin*/,
               gateway_ask<await_turn> asked) {
  around.await_run(std::move(asked));
}

void carry_out(const plugin_surroundings& around, const std::string& /*plugin*/,
               gateway_ask<abort_turn> asked) {
  const auto& [name, run] = asked.command.of;
  const auto session = parse_session_key(name.value, around.rules.get()->default_agent);
  if (!session) return asked.then(std::unexpected{session.error()});
  around.actors.request<session_protocol>(
      session->value, abort_runs{run},
      [then = std::move(asked.then)](const result<std::vector<run_id>>& ended) {
        then(ended.transform([](const auto& runs) { return !runs.empty(); }));
      });
}

} // namespace holdfast
