#include "app/schedules/job_requests.hpp"

#include "actors/scheduler/rules.hpp"
#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "config/settings.hpp"
#include "messages/session_key.hpp"
#include "persistence/queries/jobs.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t max_page = 200;

job_id id_of(const job_request& request) {
  const auto id = text_at(request.params, "id");
  return {id.empty() ? text_at(request.params, "jobId") : id};
}

/// An agent sees only its own jobs.
agent_id agent_filter(const job_request& request) {
  return request.author.session ? agent_of(*request.author.session)
                                : agent_id{text_at(request.params, "agentId")};
}

template <class Filter>
void read_paging(const json::value& params, Filter& filter) {
  if (const auto limit = number_at(params, "limit"); limit > 0) filter.limit = std::min(limit, max_page);
  filter.offset = std::clamp<std::int64_t>(number_at(params, "offset"), 0, std::numeric_limits<int>::max());
}

template <class Row, class Filter>
json::object page_to_wire(std::string_view key, const page_of<Row>& page, const Filter& filter,
                          json::object (*to_wire)(const Row&)) {
  json::array items;
  std::ranges::transform(page.rows, std::back_inserter(items), to_wire);
  const auto end = filter.offset + std::ssize(page.rows);
  return {{key, std::move(items)},       {"total", page.total},
          {"offset", filter.offset},     {"limit", filter.limit},
          {"hasMore", end < page.total}, {"nextOffset", end < page.total ? json::value(end) : json::value()}};
}

template <class Command, class Shape>
void tell_scheduler(const job_request& request, Command command, Shape shape) {
  request.gateway.actors.request<scheduler_protocol>(
      scheduler_name, std::move(command),
      [answer = request.answer, shape](result<typename Command::response> outcome) {
        answer(outcome.transform([&](const auto& value) { return json::value(shape(value)); }));
      });
}

/// `use` also gets a job that was lately removed, since a repeated request may have removed it.
void with_job(const job_request& request, void (*use)(const job_request&, const job_row&)) {
  request.gateway.pool.query(
      [id = id_of(request), agent = agent_filter(request)](database& db) -> result<job_row> {
        auto job = find_job(db, id);
        if (!job || (agent && job->definition.agent != agent)) return no_such_job(id);
        return std::move(*job);
      },
      [request, use](const result<job_row>& job) {
        if (!job) return request.answer(std::unexpected{job.error()});
        use(request, *job);
      });
}

void status(const job_request& request) {
  request.gateway.pool.query(
      [enabled = request.gateway.config.get()->cron.enabled](database& db) -> json::value {
        const auto summary = summarize_jobs(db);
        return {{"enabled", enabled}, {"jobs", summary.jobs}, {"nextWakeAtMs", to_json(summary.next_due)}};
      },
      request.answer);
}

void list(const job_request& request) {
  const auto& params = request.params;
  const auto sort = text_at(params, "sortBy");
  job_filter filter{.agent = agent_filter(request),
                    .kind = enum_named<schedule_kind>(text_at(params, "scheduleKind")),
                    .text = text_at(params, "query"),
                    .order = sort == "name"          ? job_order::name
                             : sort == "updatedAtMs" ? job_order::updated
                                                     : job_order::next_due,
                    .descending = text_at(params, "sortDir") == "desc"};
  const auto enabled = text_at(params, "enabled");
  if (enabled.empty() ? !flag_at(params, "includeDisabled") : enabled != "all")
    filter.enabled = enabled != "disabled";
  read_paging(params, filter);
  request.gateway.pool.query(
      [filter](database& db) -> json::value {
        auto page = page_to_wire("jobs", list_jobs(db, filter), filter, job_to_wire);
        // It differs whenever the pages may have shifted.
        page["snapshotRevision"] = to_hex(sha256(json::serialize(to_json(summarize_jobs(db)))));
        return page;
      },
      request.answer);
}

void runs(const job_request& request) {
  using enum job_run_status;
  const auto& params = request.params;
  job_run_filter filter{.job = id_of(request),
                        .agent = agent_filter(request),
                        .run = {text_at(params, "runId")},
                        .oldest_first = text_at(params, "sortDir") == "asc"};
  auto statuses = list_at(params, "statuses");
  statuses.push_back(value_at(params, "status"));
  for (const auto& name : statuses) {
    if (name == "ok") filter.statuses.push_back(ok);
    if (name == "skipped") filter.statuses.push_back(skipped);
    if (name == "error") filter.statuses.insert(filter.statuses.end(), {failed, interrupted});
  }
  read_paging(params, filter);
  request.gateway.pool.query(
      [filter](database& db) -> result<json::value> {
        if (filter.job && !find_job(db, filter.job)) return no_such_job(filter.job);
        return page_to_wire("entries", list_job_runs(db, filter), filter, run_to_wire);
      },
      request.answer);
}

void show(const job_request& request, const job_row& job) {
  if (job.removed_at) return request.answer(no_such_job(job.id));
  request.answer(job_to_wire(job));
}

void get_job(const job_request& request) {
  with_job(request, show);
}

void add(const job_request& request) {
  auto definition = read_job(request.params, request.author, *request.gateway.config.get(), wall_now());
  if (!definition) return request.answer(std::unexpected{definition.error()});
  tell_scheduler(request,
                 add_job{{request.key.empty() ? random_uuid() : request.key}, std::move(*definition)},
                 [](const added_job& added) { return job_to_wire(added.job); });
}

void update(const job_request& request, const job_row& job) {
  const auto* patch = value_at(request.params, "patch").if_object();
  if (!patch) return request.answer(failure(error_code::invalid, "patch must be an object"));
  // An edit from another chat must not move the job's answers there.
  const job_author author{request.author.session,
                          patch->contains("delivery") ? request.author.route : std::nullopt};
  auto definition = read_job(patched_job(job, *patch), author, *request.gateway.config.get(), wall_now());
  if (!definition) return request.answer(std::unexpected{definition.error()});
  // Nor does the editor's session become the one that made the job, which gets answers that have no chat.
  if (!patch->contains("sessionKey")) definition->origin = job.definition.origin;
  const auto expected = text_at(request.params, "expectedConfigRevision");
  const bool stale = !expected.empty() && expected != std::to_string(job.revision);
  tell_scheduler(request, update_job{job.id, stale ? 0 : job.revision, std::move(*definition), request.key},
                 job_to_wire);
}

void take_away(const job_request& request, const job_row& job) {
  tell_scheduler(request, remove_job{job.id},
                 [](bool removed) { return json::object{{"ok", true}, {"removed", removed}}; });
}

json::object run_answer(const run_job::response& outcome) {
  if (const auto* run = std::get_if<run_id>(&outcome))
    return {{"ok", true}, {"enqueued", true}, {"runId", run->value}};
  std::string reason{name_of(std::get<run_refusal>(outcome))};
  std::ranges::replace(reason, '_', '-');
  return {{"ok", true}, {"ran", false}, {"reason", reason}};
}

void run(const job_request& request, const job_row& job) {
  const auto mode = text_at(request.params, "mode");
  const auto condition = enum_named<run_condition>(mode.empty() ? "force" : mode);
  if (!condition)
    return request.answer(failure(error_code::invalid, "mode must be force, due or if-enabled"));
  tell_scheduler(request, run_job{job.id, *condition, request.key}, run_answer);
}

template <auto Use>
void change_job(const job_request& request) {
  request.gateway.get<job_lines>().join(id_of(request).value, [own = request](request_hold next) mutable {
    own.answer = [answer = std::move(own.answer), next = std::move(next)](result<json::value> outcome) {
      answer(std::move(outcome));
    };
    with_job(own, Use);
  });
}

constexpr job_operation operations[] = {
    {"status", scope::read, status},
    {"list", scope::read, list},
    {"get", scope::read, get_job},
    {"runs", scope::read, runs},
    {"add", scope::admin, add},
    {"update", scope::admin, change_job<update>},
    {"remove", scope::admin, change_job<take_away>},
    {"run", scope::admin, change_job<run>},
};

} // namespace

std::span<const job_operation> job_operations() {
  return operations;
}

} // namespace holdfast
