// The ways in which answers travel. All are safe to use from any thread.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "messages/result.hpp"

namespace holdfast {

/// Takes any number of messages, and never blocks.
template <class Message>
using sink = std::function<void(Message)>;

/// Takes one answer. If every copy is dropped unanswered, because its holder died, the asker gets a
/// retryable error: nobody waits for ever, and no request needs a timer.
template <class T>
class reply {
 public:
  reply() = default;
  explicit reply(sink<result<T>> receiver) : promise_(std::make_shared<promise>(std::move(receiver))) {}

  void operator()(result<T> answer) const {
    if (promise_) promise_->keep(std::move(answer));
  }

 private:
  struct promise {
    explicit promise(sink<result<T>> to) : receiver(std::move(to)) {}
    ~promise() {
      if (!kept) keep(failure(error_code::unavailable, "the request was interrupted; send it again"));
    }
    void keep(result<T> answer) {
      if (!kept.exchange(true)) receiver(std::move(answer));
    }
    sink<result<T>> receiver;
    std::atomic<bool> kept{false};
  };
  std::shared_ptr<promise> promise_;
};

/// A command, answered once all that it changed is committed.
template <class Command>
struct ask {
  Command command;
  reply<typename Command::response> respond;
};

/// The newest version of an immutable value, such as the settings.
template <class T>
class latest {
 public:
  explicit latest(T value = {}) { set(std::move(value)); }
  std::shared_ptr<const T> get() const { return value_.load(); }
  void set(T value) { value_.store(std::make_shared<const T>(std::move(value))); }

 private:
  std::atomic<std::shared_ptr<const T>> value_;
};

} // namespace holdfast
