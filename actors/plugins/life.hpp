// The only place where a plugin's code runs.
#pragma once

#include <map>

#include "actors/plugins/mail.hpp"

namespace holdfast {

struct plugin_source {
  std::string name;
  std::function<void(plugin&)> set_up;
  json::object config;
};

/// What one run of the set-up made. It is used by one thread at a time.
class plugin_life : public std::enable_shared_from_this<plugin_life> {
 public:
  plugin_life(life_id id, plugin_source source, std::shared_ptr<keeper_line> line)
      : id_(id), source_(std::move(source)), line_(std::move(line)) {}

  /// Returns what it threw, if anything.
  std::optional<std::string> attempt(plugin_mail& mail);
  /// Likewise, and tells the keeper.
  void handle(plugin_mail& mail);
  /// Destroys the plugin's state.
  void end();

  life_id id() const { return id_; }
  /// Only after the set-up.
  const plugin& declared() const { return *plugin_; }

 private:
  void take(run_set_up);
  void take(switch_service order);
  void take(retire);
  void take(const continuation& next) { next.resume(); }
  void take(const gateway_event& event);
  void take(channel_request& request);
  template <class Question>
  void take(const ask<Question>& call);

  void request(gateway_request wanted);
  void report(channel_report news);
  /// Keeps a plugin's callback here, and returns a sink that gets it called in this life's actor.
  template <class Value>
  sink<Value> in_this_actor(sink<Value> callback);

  life_id id_;
  plugin_source source_;
  std::shared_ptr<keeper_line> line_;
  std::optional<plugin> plugin_;
  bool serves_{};
  bool receives_{};

  /// A plugin's own threads may add callbacks.
  std::mutex mutex_;
  std::map<ticket, std::shared_ptr<void>> callbacks_;
  bool ended_{};
};

} // namespace holdfast
