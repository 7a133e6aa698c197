// What `holdfast doctor` looks at. No check changes anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(finding_level, ok, skipped, warning, problem)

struct finding {
  std::string check;
  finding_level level{};
  std::string message;
  /// For each warning and problem.
  std::optional<std::string> fix;
};
BOOST_DESCRIBE_STRUCT(finding, (), (check, level, message, fix))

/// What one check has found.
class check_report {
 public:
  check_report(std::string check, std::vector<finding>& all)
      : check_(std::move(check)), all_(all), before_(all.size()) {}

  void ok(std::string message) { all_.push_back({check_, finding_level::ok, std::move(message)}); }
  void skipped(std::string why) { all_.push_back({check_, finding_level::skipped, std::move(why)}); }
  void warning(std::string message, std::string fix) {
    all_.push_back({check_, finding_level::warning, std::move(message), std::move(fix)});
  }
  void problem(std::string message, std::string fix) {
    all_.push_back({check_, finding_level::problem, std::move(message), std::move(fix)});
  }
  void ok_if_nothing_found(std::string message) {
    if (all_.size() == before_) ok(std::move(message));
  }

 private:
  std::string check_;
  std::vector<finding>& all_;
  std::size_t before_;
};

/// Returns the settings, if they can be loaded.
std::optional<settings> check_config(check_report report, const state_paths& paths);
void check_permissions(check_report report, const state_paths& paths, const std::optional<settings>& config);
void check_disk(check_report report, const state_paths& paths);
void check_database(check_report report, const state_paths& paths);

/// The helper programs, and what the gateway needs of the operating system.
void check_machine(check_report report);

/// Runs `holdfast models check` on each model that an agent names.
void check_models(check_report report, const settings& config);

/// `status` is the running gateway's answer to the method of that name.
void check_gateway(check_report report, const json::value& status);
void check_channels(check_report report, const json::value& status);

} // namespace holdfast
