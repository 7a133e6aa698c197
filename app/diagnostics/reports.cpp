#include "app/diagnostics/reports.hpp"

#include <ranges>

#include "messages/session_key.hpp"
#include "messages/text.hpp"
#include "persistence/queries/diagnosis.hpp"
#include "persistence/queries/sessions.hpp"
#include "persistence/queries/story.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t max_limit = 1000;
constexpr std::size_t quoted_bytes = 1000;

result<done> check_limit(std::int64_t limit) {
  if (limit >= 1 && limit <= max_limit) return done{};
  return failure(error_code::invalid, fmt::format("limit must be from 1 to {}", max_limit));
}

/// Newest first.
std::vector<run_id> runs_named(database& db, const trace_params& params, const agent_id& default_agent) {
  if (params.id.empty()) return latest_runs(db, std::nullopt, params.limit);
  if (const auto turn = find_turn(db, run_id{params.id})) {
    const auto joined = turn->merged_into ? find_turn(db, *turn->merged_into) : std::nullopt;
    return joined ? std::vector{joined->run, turn->run} : std::vector{turn->run};
  }
  const auto session = parse_session_key(params.id, default_agent);
  return session ? latest_runs(db, *session, params.limit) : std::vector<run_id>{};
}

} // namespace

result<json::value> trace_runs(database& db, const trace_params& params, const agent_id& default_agent) {
  if (const auto checked = check_limit(params.limit); !checked) return std::unexpected{checked.error()};
  const auto runs = runs_named(db, params, default_agent);
  if (runs.empty() && !params.id.empty())
    return failure(
        error_code::not_found,
        fmt::format("no run is known under \"{}\": the gateway never accepted it, or it ended too long ago",
                    first_bytes(params.id, 200)));
  json::array stories;
  for (const auto& run : std::views::reverse(runs)) {
    auto story = story_of(db, run).value();
    story.reply = clip_middle(std::move(story.reply), quoted_bytes);
    auto& shown = stories.emplace_back(to_json(story)).as_object();
    shown.emplace("message", clip_middle(input_of(db, story.turn), quoted_bytes));
  }
  return json::object{{"stories", std::move(stories)}};
}

result<json::value> report_recovery(database& db, const report_params& params) {
  return check_limit(params.limit).transform([&](done) { return to_json(report_boots(db, params.limit)); });
}

} // namespace holdfast
