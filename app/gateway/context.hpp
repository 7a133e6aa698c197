// What a feature is given. A feature is a function `void install_x(gateway_context&)`, with a line in
// features.def. Everything here is for the Asio thread only, unless its own header says otherwise.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "actors/runtime.hpp"
#include "app/gateway/methods.hpp"
#include "app/gateway/routes.hpp"
#include "app/io/blocking_pool.hpp"

namespace holdfast {

class http_client;
struct settings;
struct state_paths;

/// The connections that have finished their handshake.
class audience {
 public:
  virtual ~audience() = default;
  /// Serializes the payload once, for all who have the scope and want the topic.
  virtual void broadcast(std::string_view event, const json::value& payload, scope needs, topic about) = 0;
  /// Whether it is worth building such an event.
  virtual bool wants(topic about) const = 0;
  virtual std::size_t connections() const = 0;
};

/// Callbacks, in the order in which they were added.
template <class... Arguments>
class listeners {
 public:
  void add(std::function<void(Arguments...)> callback) { callbacks_.push_back(std::move(callback)); }
  void operator()(Arguments... arguments) const {
    for (const auto& callback : callbacks_) callback(arguments...);
  }

 private:
  std::vector<std::function<void(Arguments...)>> callbacks_;
};

struct gateway_context {
  asio::io_context& io;
  blocking_pool& pool;
  /// It starts after every feature is installed, so send nothing before `on_started`.
  runtime& actors;
  const latest<settings>& config;
  const latest<policy>& rules;
  const state_paths& paths;
  http_client& http;
  prometheus::Registry& metrics;
  audience& clients;
  /// Builds the policy from the settings and `on_policy` again. It runs by itself at the start and after a
  /// change of settings.
  std::function<void()> recompute_policy;

  /// The feature that serves models, tools or hooks sets its sink here. `events` and `health` are taken.
  edge outside;
  method_table methods;
  std::vector<route> routes;
  /// The names of the wire events that features send, for the handshake.
  std::vector<std::string> events;
  /// As last told.
  gateway_health health;

  listeners<> on_started;
  listeners<const gateway_event&> on_event;
  /// Also told once at the start.
  listeners<const gateway_health&> on_health;
  /// `config` has a new value; the argument is the one before.
  listeners<const settings&> on_settings;
  /// Adds tools, hooks and channels to a policy that has just been made from the settings.
  listeners<policy&> on_policy;
  /// Adds a section to the answer of `status`.
  listeners<json::object&> on_status;
  /// The actors have stopped. The process may execute itself again next, so end child processes here.
  listeners<> on_stopped;

  void broadcast(std::string_view event, const json::value& payload, scope needs = scope::read,
                 topic about = topic::everyone) const {
    clients.broadcast(event, payload, needs, about);
  }

  /// Wraps a callback so that, called on any thread, it runs on the Asio thread.
  template <class Callback>
  auto on_loop(Callback callback) const {
    return [&loop = io, callback = std::move(callback)](auto value) {
      asio::post(loop,
                 [callback = callback, value = std::move(value)]() mutable { callback(std::move(value)); });
    };
  }

  /// Makes an object that lives until the gateway has stopped, and that later features can `get`. Objects are
  /// destroyed newest first, while all of the above still exists.
  template <class T, class... Arguments>
  T& keep(Arguments&&... arguments) {
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    kept.emplace_back(typeid(T), object);
    return *object;
  }

  template <class T>
  T& get() const {
    for (const auto& [type, object] : kept)
      if (type == typeid(T)) return *static_cast<T*>(object.get());
    throw std::logic_error(std::string{"a feature is installed before one that it needs: "} +
                           typeid(T).name());
  }

  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> kept;
};

using feature = std::function<void(gateway_context&)>;

/// In the order of installation.
std::vector<feature> built_in_features();

} // namespace holdfast
