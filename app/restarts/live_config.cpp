#include "app/restarts/live_config.hpp"

#include <fmt/ranges.h>

#include "app/io/config_file.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

const log_scope log{"config"};

} // namespace

result<loaded_settings> reload_settings(const state_paths& paths, std::string_view earlier_text) {
  auto loaded = load_settings(paths);
  if (loaded && trim(loaded->text).empty() && !trim(earlier_text).empty())
    return failure(
        error_code::invalid,
        fmt::format("{} is missing or empty; write {{}} in it for the defaults", paths.config.string()));
  return loaded;
}

live_config::live_config(gateway_context& gateway, latest<settings>& current, std::string text,
                         std::optional<std::string> refused)
    : gateway_(gateway), current_(current), text_(std::move(text)), seen_(text_) {
  if (refused) {
    seen_ = read_config_file(gateway.paths.config).value_or("");
    refuse(std::move(*refused));
  }
  gateway.on_status.add([this](json::object& status) {
    auto& section = status["config"].emplace_object();
    section.emplace("path", gateway_.paths.config.string());
    if (refused_) section.emplace("refused", valid_utf8(*refused_));
  });
  // The file may have been edited since it was loaded, while nobody watched.
  gateway.on_started.add([this] {
    if (read_config_file(gateway_.paths.config).value_or("") != seen_) reload();
  });
}

void live_config::run_next() {
  work_.pop_front();
  if (!work_.empty()) work_.front()();
}

void live_config::reload() {
  work_.emplace_back([this] {
    gateway_.pool.run([paths = gateway_.paths, text = text_] { return reload_settings(paths, text); },
                      [this](result<loaded_settings> loaded) {
                        run_next();
                        take_edit(std::move(loaded));
                      });
  });
  if (work_.size() == 1) work_.front()();
}

void live_config::patch(json::object changes, sink<result<settings_change>> then) {
  work_.emplace_back([this, changes = std::move(changes), then = std::move(then)] {
    gateway_.pool.run([paths = gateway_.paths, changes] { return patch_config_file(paths, changes); },
                      [this, then](result<loaded_settings> loaded) {
                        run_next();
                        then(std::move(loaded).transform(
                            [this](loaded_settings patched) { return adopt(std::move(patched)); }));
                      });
  });
  if (work_.size() == 1) work_.front()();
}

void live_config::take_edit(result<loaded_settings> loaded) {
  if (!loaded) {
    seen_.reset();
    return refuse(loaded.error().message);
  }
  if (loaded->text == seen_) return;
  if (const auto change = adopt(std::move(*loaded)); change.needs_restart)
    gateway_.actors.stop({.cause = stop_cause::config_change,
                          .restart = true,
                          .reason = fmt::format("the config changed: {}", fmt::join(change.keys, ", "))},
                         [](const auto&) {});
}

settings_change live_config::adopt(loaded_settings loaded) {
  seen_ = loaded.text;
  refused_.reset();
  const auto before = current_.get();
  auto change = compare_settings(*before, loaded.values);
  if (change.needs_restart) return change;
  for (const auto& warning : loaded.warnings) log.warn("{}", warning);
  text_ = std::move(loaded.text);
  if (change.keys.empty()) return change;
  current_.set(std::move(loaded.values));
  gateway_.on_settings(*before);
  gateway_.recompute_policy();
  log.info("applied: {}", fmt::join(change.keys, ", "));
  return change;
}

void live_config::refuse(std::string reason) {
  if (reason != refused_) log.error("the edit is refused, and the earlier config keeps serving: {}", reason);
  refused_ = std::move(reason);
}

} // namespace holdfast
