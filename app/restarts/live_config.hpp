#pragma once

#include <optional>
#include <string>

#include "app/gateway/context.hpp"
#include "config/changes.hpp"

namespace holdfast {

/// As `load_settings`, but a file that has vanished or been emptied since it held `earlier_text` is a fault:
/// the defaults must not take over because an editor was caught halfway. It blocks.
result<loaded_settings> reload_settings(const state_paths& paths, std::string_view earlier_text);

/// Keeps the settings in step with the config file. Asio thread only.
class live_config {
 public:
  live_config(gateway_context& gateway, latest<settings>& current, std::string text,
              std::optional<std::string> refused);

  /// What the settings in force were made from.
  const std::string& text() const { return text_; }

  /// Looks at the file. An edit is applied, or begins a restart, or is refused.
  void reload();

  /// Writes a merge patch to the file, and applies it if it can apply live. If it cannot, the restart is the
  /// caller's to ask for.
  void patch(json::object changes, sink<result<settings_change>> then);

 private:
  void run_next();
  settings_change adopt(loaded_settings loaded);
  void take_edit(result<loaded_settings> loaded);
  void refuse(std::string reason);

  gateway_context& gateway_;
  latest<settings>& current_;
  std::string text_;
  /// The file as last dealt with, applied or not.
  std::optional<std::string> seen_;
  std::optional<std::string> refused_;
  /// Reloads and patches run one at a time, so that a patch's own write is known when it is noticed.
  std::deque<std::function<void()>> work_;
};

} // namespace holdfast
