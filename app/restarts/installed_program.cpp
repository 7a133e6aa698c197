#include "app/restarts/installed_program.hpp"

#include <sys/auxv.h>

#include "app/io/child_output.hpp"
#include "app/io/json_fields.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr duration check_time = 30s;

result<std::string> run_check(const std::filesystem::path& program, const state_paths& paths) {
  // The program must read the config as it would after the restart.
  child_plan plan{program, {"gateway", "check", "--json"}, whole_environment()};
  plan.environment["HOLDFAST_STATE_DIR"] = paths.state;
  if (paths.config_required) plan.environment["HOLDFAST_CONFIG_PATH"] = paths.config;
  const auto output = output_of(std::move(plan), check_time);
  if (!output) return std::unexpected{output.error()};
  const auto verdict = parse_json(*output);
  if (!verdict || !flag_at(*verdict, "ok"))
    return failure(error_code::invalid, "it did not answer as Holdfast does");
  return text_at(*verdict, "version");
}

} // namespace

std::filesystem::path started_as() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path's address as a number.
  return std::filesystem::absolute(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
}

bool installed_program::replaced() const {
  std::error_code unreadable;
  return std::filesystem::exists(file_, unreadable) &&
         !std::filesystem::equivalent(file_, running_program, unreadable);
}

result<std::string> installed_program::check(const state_paths& paths) const {
  return run_check(file_, paths).transform_error([&](const error& fault) {
    return error{error_code::invalid,
                 fmt::format("the new {} failed its check, so the old one keeps running: {}", file_.string(),
                             fault.message)};
  });
}

std::filesystem::path installed_program::choose(const state_paths& paths) const {
  if (std::error_code missing; !std::filesystem::exists(file_, missing)) return running_program;
  if (!replaced()) return file_;
  const auto version = check(paths);
  if (version) return file_;
  log_scope{"update"}.error("{}", version.error().message);
  return running_program;
}

} // namespace holdfast
