// The actor system behind a plain interface: the journal, the supervisor and all that it supervises.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "messages/events.hpp"
#include "messages/lifecycle.hpp"
#include "messages/outbox.hpp"
#include "messages/policy.hpp"

namespace caf {
class actor_system;
}
namespace prometheus {
class Registry;
}

namespace holdfast {

class database;
struct services;

/// The outside world. Each is called on an actor's thread, so it must pass the work on and return.
struct edge {
  sink<model_request> models;
  sink<tool_request> tools;
  sink<hook_request> hooks;
  sink<script_request> scripts;
  sink<delivery_request> channels;
  sink<gateway_event> events;
  /// Told at the start and on each change. After `stopped`, the runtime can be destroyed.
  sink<gateway_health> health;
};

enum class scheduling {
  threads,
  /// CAF's test scheduler and virtual clock: nothing runs unless the caller steps it.
  deterministic
};

struct runtime_options {
  /// The caller holds its folder's instance lock.
  std::filesystem::path database_file;
  /// Read afresh for each decision. Both outlive the runtime.
  const latest<policy>& config;
  prometheus::Registry& metrics;
  scheduling mode = scheduling::threads;
  std::function<wall_time()> wall_clock = wall_now;
};

/// Every method is safe on any thread. Replies arrive on an actor's thread.
class runtime {
 public:
  /// Opens the store and records the boot. Throws `storage_error`.
  explicit runtime(runtime_options options);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  /// Without a completed stop, the next boot sees a crash.
  ~runtime();

  /// Recovers what was interrupted, and begins to serve. Call it once, before anything is sent.
  void start(edge outside);

  /// Loads the receiver if need be. Each kind's actor.cpp instantiates this.
  template <class Protocol>
  void send(std::string name, Protocol::mail mail) const;

  template <class Protocol, class Command>
  void request(std::string name, Command command, sink<result<typename Command::response>> then) const {
    send<Protocol>(std::move(name),
                   ask<Command>{std::move(command), reply<typename Command::response>{std::move(then)}});
  }

  /// For rows that no actor owns.
  void commit(std::vector<change> changes, sink<result<done>> then) const;

  /// Runs `work` on the connection that writes, after every earlier commit. Later commits wait for it.
  void use_writer(std::function<bool(database&)> work, sink<result<bool>> then) const;

  void status(sink<result<gateway_status>> then) const;
  void stop(stop_order order, sink<result<gateway_status>> then) const;

  const boot_row& boot() const;
  caf::actor_system& system() const;

 private:
  struct parts;
  const services& shared() const;
  std::unique_ptr<parts> parts_;
};

} // namespace holdfast
