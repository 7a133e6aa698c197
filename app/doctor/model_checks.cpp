#include <set>

#include "app/doctor/checks.hpp"
#include "app/providers/model_check.hpp"

namespace holdfast {

namespace {

std::string suggest_model_fix(const resolved_model& target, int http_status) {
  const auto key = "models.providers." + target.provider_name;
  if (http_status == 401 || http_status == 403)
    return fmt::format("set {}.apiKey to a key that may use this model", key);
  if (http_status == 402 || http_status == 429) return "check the account's credit and rate limits";
  if (http_status >= 500)
    return "try again later, and give the agent a fallback in agents.defaults.model.fallbacks";
  if (http_status == 0) return fmt::format("check {}.baseUrl, and that the server there is running", key);
  return fmt::format("check the model's id, {0}.api and {0}.baseUrl", key);
}

void report_model_check(check_report& report, const settings& config, const resolved_model& target) {
  const auto results = check_model(config, target.name);
  if (const auto* failed = find_failed_check(results))
    return report.problem(failed->detail, suggest_model_fix(target, failed->http_status.value_or(0)));
  std::vector<std::string_view> limited_names;
  for (const auto& result : results)
    if (result.status == check_status::limited) limited_names.push_back(result.name);
  report.ok(limited_names.empty()
                ? target.name + " answers"
                : fmt::format("{} answers (limited: {})", target.name, fmt::join(limited_names, ", ")));
}

} // namespace

void check_models(check_report report, const settings& config) {
  std::set<std::string> names;
  for (const auto& [id, agent] : config.resolved_agents) {
    names.insert(agent.model);
    names.insert_range(agent.fallbacks);
  }
  for (const auto& name : names) {
    const auto target = config.find_model(name).value();
    if (target.model.api == model_api::demo)
      report.warning("an agent uses the built-in demo model, which gives canned answers",
                     "run `holdfast init`, or set a provider's key such as ANTHROPIC_API_KEY");
    else if (target.model.api == model_api::plugin)
      report.skipped(name + " is served by a plugin, which only a running gateway loads");
    else
      report_model_check(report, config, target);
  }
}

} // namespace holdfast
