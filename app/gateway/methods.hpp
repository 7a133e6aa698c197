// The protocol's methods. Each is written once, and serves the CLI, the web page and outside clients.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

/// `operator.admin` implies all the others, and `operator.write` implies `operator.read`.
BOOST_DEFINE_ENUM_CLASS(scope, read, write, approvals, admin)

/// Events that cost something to send go only to the connections that ask for them.
enum class topic { everyone, agent_streams, tool_events, session_changes };

/// Something waits until the last copy is dropped, which may happen on any thread.
using request_hold = std::shared_ptr<void>;

/// A connection that has finished its handshake. Asio thread only.
class caller {
 public:
  virtual ~caller() = default;
  /// Its `client.id`, such as "cli".
  virtual const std::string& name() const = 0;
  virtual bool may(scope needed) const = 0;
  virtual void subscribe(topic events, bool wanted) = 0;
  /// An event for this connection alone.
  virtual void notify(std::string_view event, const json::value& payload) = 0;
  /// For a request that must look something up before it can take its place among the others.
  [[nodiscard]] virtual request_hold hold_later_requests() = 0;
};

/// A payload that is already text. A large one is serialized off the Asio thread, where it would hold up
/// turns.
struct serialized_json {
  std::string text;
};

/// One request. Copies share it, and it can be answered from any thread. Only the first answer counts; if
/// every copy is dropped without one, the client gets a retryable error.
class method_call {
 public:
  using callable_on_any_thread = void;

  class channel {
   public:
    virtual ~channel() = default;
    virtual void answer(const serialized_json& payload, bool last) = 0;
    virtual void refuse(error fault, json::object details) = 0;
    virtual std::shared_ptr<caller> from() const = 0;
  };

  explicit method_call(std::shared_ptr<channel> to) : channel_(std::move(to)) {}

  /// So a call can be the `then` of a query that returns JSON.
  void operator()(result<json::value> outcome) const {
    if (outcome) return answer(*outcome);
    refuse(std::move(outcome.error()));
  }
  void answer(const json::value& payload) const { answer_serialized({json::serialize(payload)}); }
  void answer_serialized(const serialized_json& payload) const { channel_->answer(payload, true); }
  /// A response that another will follow under the same id.
  void acknowledge(const json::value& payload) const { channel_->answer({json::serialize(payload)}, false); }
  void refuse(error fault, json::object details = {}) const {
    channel_->refuse(std::move(fault), std::move(details));
  }
  /// Asio thread only.
  std::shared_ptr<caller> from() const { return channel_->from(); }

  /// A copy that, with its own copies, keeps `held`.
  method_call keeping(request_hold held) const {
    auto copy = *this;
    copy.held_ = std::move(held);
    return copy;
  }

  /// A `then` that refuses with the error, or else answers with what `shape` makes of the value.
  template <class Shape>
  auto answer_with(Shape shape) const {
    return [call = *this, shape = std::move(shape)](auto outcome) {
      if (!outcome) return call.refuse(std::move(outcome.error()));
      call(result<json::value>{shape(std::move(*outcome))});
    };
  }

 private:
  std::shared_ptr<channel> channel_;
  request_hold held_;
};

struct no_params {};
BOOST_DESCRIBE_STRUCT(no_params, (), ())

class method_table {
 public:
  struct method {
    scope needs{};
    /// Runs on the Asio thread. `params` is an object.
    std::function<void(const json::value& params, const method_call&)> handle;
  };

  /// `handler(Params, const method_call&)`. `Params` is a described struct; a parameter of the wrong type is
  /// refused by name, and an unknown one is passed over.
  template <class Params, class Handler>
  void add(std::string name, scope needs, Handler handler) {
    insert(std::move(name),
           {needs, [handler = std::move(handler)](const json::value& params, const method_call& call) {
              auto decoded = from_json<Params>(params);
              if (!decoded) return call.refuse(std::move(decoded.error()));
              handler(std::move(*decoded), call);
            }});
  }

  /// Throws if the name is taken.
  void insert(std::string name, method entry);
  const std::map<std::string, method, std::less<>>& all() const { return methods_; }

 private:
  std::map<std::string, method, std::less<>> methods_;
};

} // namespace holdfast
