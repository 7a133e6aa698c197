// The whole gateway as an object, for `holdfast gateway run` and for programs that embed it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/gateway/context.hpp"
#include "app/io/files.hpp"
#include "config/loader.hpp"
#include "persistence/instance_lock.hpp"

namespace holdfast {

/// What is kept across a restart, so that no other gateway gets in and no connection is refused.
struct gateway_seat {
  instance_lock lock;
  file_descriptor listener;
};

/// Creates the state folder if need be, and locks it.
result<gateway_seat> take_seat(const state_paths& paths);

struct gateway_options {
  loaded_settings config;
  /// Why `config` is an earlier one, and not what the file holds now.
  std::optional<std::string> config_refused;
  /// The file whose replacement is an update. Empty if the host does not execute itself again.
  std::filesystem::path program;
  std::vector<feature> features = built_in_features();
};

/// It leaves signals, logging and limits to its host.
class gateway {
 public:
  /// Opens the store, listens and installs the features. The seat outlives the gateway.
  static result<std::unique_ptr<gateway>> open(gateway_seat& seat, gateway_options options);
  ~gateway();

  /// Serves on this thread until a stop is complete, and returns its order. If that says `restart`, destroy
  /// this gateway and open another on the same seat.
  stop_order run();

  /// Safe on any thread.
  void stop(stop_order order);

  int port() const;
  /// For use before `run`, after it, or on its thread.
  gateway_context& context();

 private:
  struct parts;
  explicit gateway(std::unique_ptr<parts> assembled);
  std::unique_ptr<parts> parts_;
};

} // namespace holdfast
