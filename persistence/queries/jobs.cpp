#include "persistence/queries/jobs.hpp"

namespace holdfast {

namespace {

/// `where` numbers its parameters, and the limit and the offset follow them.
template <record Row, class Filter, class... Parameters>
page_of<Row> page(database& db, std::string_view where, std::string_view order, const Filter& filter,
                  const Parameters&... parameters) {
  const auto count = fmt::format("SELECT count(*) FROM {} {}", Row::table.name, where);
  return {db.select<Row>(fmt::format("{} ORDER BY {} LIMIT ? OFFSET ?", where, order), parameters...,
                         filter.limit, filter.offset),
          db.query<std::int64_t>(count, parameters...).front()};
}

} // namespace

std::vector<job_row> all_jobs(database& db) {
  return db.select<job_row>("");
}

std::vector<spent_session_row> spent_sessions(database& db) {
  return db.select<spent_session_row>("");
}

bool has_scheduled_work(database& db) {
  return db.query<std::int64_t>("SELECT EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM spent_sessions)")
             .front() != 0;
}

std::optional<job_row> find_job(database& db, const job_id& id) {
  return db.select_one<job_row>("WHERE id = ?", id);
}

std::optional<chat_route> latest_direct_route(database& db, const agent_id& agent,
                                              const std::string& channel) {
  const auto routes = db.query<std::optional<chat_route>>(
      "SELECT last_route FROM sessions INDEXED BY sessions_with_route WHERE last_route IS NOT NULL"
      " AND instr(key, 'agent:' || ?1 || ':') = 1 AND (key LIKE '%:direct:%' OR key = 'agent:' || ?1 || "
      "':main')"
      " AND (last_route ->> 'channel', last_route ->> 'conversation') NOT IN (SELECT * FROM revoked_chats)"
      " AND ?2 IN ('', last_route ->> 'channel') ORDER BY updated_at DESC LIMIT 1",
      agent, channel);
  return routes.empty() ? std::nullopt : routes.front();
}

page_of<job_row> list_jobs(database& db, const job_filter& filter) {
  const std::string_view column = filter.order == job_order::name ? "definition ->> 'name' COLLATE NOCASE"
                                  : filter.order == job_order::updated ? "updated_at"
                                                                       : "next_due";
  return page<job_row>(
      db,
      "WHERE removed_at IS NULL AND (?1 IS NULL OR definition ->> 'enabled' = ?1)"
      " AND (?2 = '' OR definition ->> 'agent' = ?2) AND (?3 IS NULL OR definition ->> '$.when.kind' = ?3)"
      " AND (?4 = '' OR instr(lower(id || ' ' || (definition ->> 'name') || ' ' || (definition ->> "
      "'description')), lower(?4)))",
      fmt::format("{} {} NULLS LAST, id", column, filter.descending ? "DESC" : "ASC"), filter, filter.enabled,
      filter.agent, filter.kind, filter.text);
}

job_summary summarize_jobs(database& db) {
  return db
      .query<job_summary>(
          "SELECT count(*), coalesce(sum(revision), 0), max(updated_at), min(next_due) FROM jobs"
          " WHERE removed_at IS NULL")
      .front();
}

page_of<job_run_row> list_job_runs(database& db, const job_run_filter& filter) {
  const auto where = fmt::format(
      "WHERE {} AND (?2 = '' OR job IN (SELECT id FROM jobs WHERE definition ->> 'agent' = ?2))"
      " AND ?3 IN ('', run) AND (?4 = '[]' OR status IN (SELECT value FROM json_each(?4)))",
      filter.job ? "job = ?1" : "?1 = ''");
  return page<job_run_row>(db, where, filter.oldest_first ? "due, number" : "due DESC, number DESC", filter,
                           filter.job, filter.agent, filter.run, filter.statuses);
}

} // namespace holdfast
