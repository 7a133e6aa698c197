#include "app/workspace/prompt_cache.hpp"

#include "app/io/files.hpp"
#include "app/workspace/prompt_files.hpp"
#include "app/workspace/starter_files.hpp"
#include "app/workspace/system_prompt.hpp"
#include "messages/log.hpp"

namespace holdfast {
namespace {

constexpr duration unwatched_lifetime = 1s;

std::shared_ptr<const agent_prompts> read_prompts(const settings& config, const agent_settings& agent,
                                                  const change_watcher& watcher) {
  agent_prompts prompts;
  const auto& defaults = config.agents.defaults;
  if (defaults.user_timezone.empty() || !cctz::load_time_zone(defaults.user_timezone, &prompts.zone))
    prompts.zone = cctz::local_time_zone();
  const auto now = wall_now();
  const cctz::civil_day today{cctz::convert(now, prompts.zone)};
  prompts.expires_at = cctz::convert(today + 1, prompts.zone);

  const auto made =
      defaults.skip_bootstrap ? make_directories(agent.workspace) : create_starter_files(agent.workspace);
  auto contents = read_workspace(agent, config.paths, today, [&](const std::filesystem::path& path) {
    if (!watcher.watch(path)) prompts.expires_at = now + unwatched_lifetime;
  });
  prompts.problems = std::move(contents.problems);
  for (std::size_t index = 0; index < prompts.versions.size(); ++index) {
    const auto readers = static_cast<readership>(index);
    auto& version = prompts.versions.at(index);
    version = make_prompt_version(name_of(readers), build_prompt_sections(agent, contents, readers));
    if (const auto saved = save_prompt_version(config.paths.prompts(), *version); !saved)
      prompts.problems.push_back(saved.error().message);
  }
  if (!made) prompts.problems.push_back(made.error().message);
  return std::make_shared<const agent_prompts>(std::move(prompts));
}

/// A file that stays too long is named once, not after each edit of another.
void log_new_problems(const agent_prompts& fresh, const agent_prompts* earlier) {
  for (const auto& problem : fresh.problems)
    if (!earlier || !std::ranges::contains(earlier->problems, problem))
      log_scope{"workspace"}.warn("{}", problem);
}

} // namespace

std::shared_ptr<const agent_prompts> prompt_cache::find(const std::shared_ptr<const settings>& config,
                                                        const agent_id& agent) const {
  const auto found = readings_.find(agent);
  if (found == readings_.end()) return nullptr;
  const auto& last = *found->second;
  return last.prompts && is_current(last, config) && wall_now() < last.prompts->expires_at ? last.prompts
                                                                                           : nullptr;
}

void prompt_cache::load(const std::shared_ptr<const settings>& config, const agent_id& agent, receiver then) {
  if (!watcher_) watcher_ = std::make_shared<change_watcher>(io_);
  auto& last = readings_[agent];
  if (last && !last->waiting.empty() && is_current(*last, config))
    return last->waiting.push_back(std::move(then));
  auto earlier = last ? last->prompts : nullptr;
  last = std::make_shared<reading>(reading{config, watcher_->generation(), nullptr, {std::move(then)}});
  pool_.run(
      [config, agent, watcher = watcher_] { return read_prompts(*config, *config->agent(agent), *watcher); },
      [current = last,
       earlier = std::move(earlier)](const result<std::shared_ptr<const agent_prompts>>& prompts) {
        if (prompts) {
          current->prompts = *prompts;
          log_new_problems(**prompts, earlier.get());
        }
        for (const auto& waiter : std::exchange(current->waiting, {})) waiter(prompts);
      });
}

} // namespace holdfast
