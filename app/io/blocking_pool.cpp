#include "app/io/blocking_pool.hpp"

#include <optional>

#include "persistence/database.hpp"

namespace holdfast {

blocking_pool::blocking_pool(asio::io_context& io, std::filesystem::path database_file,
                             std::size_t max_threads)
    : io_(io), database_file_(std::move(database_file)), max_threads_(max_threads) {}

blocking_pool::~blocking_pool() {
  stop();
}

void blocking_pool::stop() {
  std::deque<std::function<void()>> dropped;
  {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
    dropped.swap(jobs_);
  }
  wake_.notify_all();
  for (auto& thread : threads_) thread.join();
  threads_.clear();
}

void blocking_pool::enqueue(std::function<void()> job) {
  {
    const std::scoped_lock lock{mutex_};
    if (stopping_) return;
    jobs_.push_back(std::move(job));
    if (jobs_.size() > idle_ && threads_.size() < max_threads_) threads_.emplace_back([this] { serve(); });
  }
  wake_.notify_one();
}

void blocking_pool::read(const std::function<void(database&)>& work) {
  // A thread belongs to one pool, so it only ever opens one file.
  thread_local std::optional<database> connection;
  if (!connection) connection.emplace(database_file_);
  connection->read_consistently([&] { work(*connection); });
}

void blocking_pool::serve() {
  std::unique_lock lock{mutex_};
  for (;;) {
    ++idle_;
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    --idle_;
    if (stopping_) return;
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
  }
}

} // namespace holdfast
