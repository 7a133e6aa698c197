#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "messages/result.hpp"

namespace holdfast {

namespace asio = boost::asio;

class database;

/// Threads for work that blocks, started as they are needed. Every method is safe on any thread.
///
/// `work` returns a `T`, a `result<T>` or nothing (which is `done`). `then` gets a `result<T>` on the Asio
/// thread, and an exception in `work` becomes its error. Both must be copyable. A `then` that declares
/// `callable_on_any_thread` runs on the pool's thread instead.
class blocking_pool {
 public:
  blocking_pool(asio::io_context& io, std::filesystem::path database_file, std::size_t max_threads = 4);
  blocking_pool(const blocking_pool&) = delete;
  blocking_pool& operator=(const blocking_pool&) = delete;
  ~blocking_pool();

  template <class Work, class Then>
  void run(Work work, Then then) {
    enqueue([&, work = std::move(work), then = std::move(then)]() mutable {
      auto finish = [outcome = guarded(work), then = std::move(then)]() mutable { then(std::move(outcome)); };
      if constexpr (requires { typename Then::callable_on_any_thread; })
        finish();
      else
        asio::post(io_, std::move(finish));
    });
  }

  /// `work` takes a read-only `database&`, and sees one snapshot of the store.
  template <class Work, class Then>
  void query(Work work, Then then) {
    run(
        [this, work = std::move(work)]() mutable {
          decltype(as_result(work, std::declval<database&>())) outcome = failure(error_code::unavailable, {});
          read([&](database& db) { outcome = as_result(work, db); });
          return outcome;
        },
        std::move(then));
  }

  /// Lets running work finish, and drops the rest.
  void stop();

 private:
  template <class Work, class... Arguments>
  static auto as_result(Work& work, Arguments&... arguments) {
    using returned = std::invoke_result_t<Work&, Arguments&...>;
    if constexpr (std::is_void_v<returned>) {
      work(arguments...);
      return result<done>{};
    } else if constexpr (requires { typename returned::unexpected_type; }) {
      return work(arguments...);
    } else {
      return result<returned>{work(arguments...)};
    }
  }

  template <class Work>
  static auto guarded(Work& work) -> decltype(as_result(work)) {
    try {
      return as_result(work);
    } catch (const std::exception& fault) {
      return failure(error_code::unavailable, fault.what());
    }
  }

  void enqueue(std::function<void()> job);
  void read(const std::function<void(database&)>& work);
  void serve();

  asio::io_context& io_;
  std::filesystem::path database_file_;
  std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

} // namespace holdfast
