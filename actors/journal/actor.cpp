#include "actors/journal/actor.hpp"

#include <cstdlib>

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_batch = 256;
constexpr duration first_retry = 20ms;
constexpr duration longest_retry = 1s;

class journal final : public journal_actor::base {
 public:
  journal(caf::actor_config& config, const services* shared, store* writer)
      : journal_actor::base(config), shared_(*shared), store_(*writer) {}

  const char* name() const override { return "journal"; }

  behavior_type make_behavior() override {
    // Without its journal the gateway can promise nothing. The next boot recovers.
    set_exception_handler([](std::exception_ptr&) -> caf::error {
      log_scope{"journal"}.error("the journal died, so the gateway exits");
      std::_Exit(EXIT_FAILURE);
    });
    return {
        [this](letter<commit_changes>& next) {
          appends_.push_back(std::move(next.content.changes));
          waiters_.push_back({std::move(next.content.then), next.content.author});
          flush_soon();
        },
        [this](letter<use_store>& next) {
          if (must_wait(next.content)) return reads_.push_back(std::move(next.content));
          run(next.content);
        },
        [this](letter<flush>&) { flush_now(); },
    };
  }

  // Waiters hold their actors.
  void on_exit() override {
    waiters_.clear();
    reads_.clear();
  }

 private:
  struct waiter {
    sink<verdict> then;
    std::optional<author_id> author;
  };

  bool must_wait(const use_store& read) const {
    if (retry_in_) return true;
    return std::ranges::any_of(waiters_, [&](const waiter& earlier) {
      return !read.reader || !earlier.author || earlier.author == read.reader;
    });
  }

  void flush_soon() {
    if (!std::exchange(flush_due_, true)) post(caf::actor_cast<journal_actor>(this), flush{});
  }

  void flush_now() {
    try {
      if (retry_in_) store_.reopen();
      while (!appends_.empty()) commit_batch();
    } catch (const storage_error& fault) {
      return retry_later(fault.what());
    }
    if (std::exchange(retry_in_, std::nullopt)) {
      log_scope{"journal"}.info("the store works again");
      post(shared_.supervisor, storage_report{});
    }
    flush_due_ = false;
    for (const auto& read : std::exchange(reads_, {})) run(read);
  }

  void commit_batch() {
    const auto size = std::min(appends_.size(), max_batch);
    const auto began = std::chrono::steady_clock::now();
    auto verdicts = store_.commit(std::span{appends_}.first(size));
    shared_.metrics.committed(size, std::chrono::steady_clock::now() - began);
    for (std::size_t index = 0; index < size; ++index) {
      if (!verdicts[index]) wake_receivers(appends_[index]);
      waiters_[index].then(std::move(verdicts[index]));
    }
    appends_.erase(appends_.begin(), appends_.begin() + std::ssize(verdicts));
    waiters_.erase(waiters_.begin(), waiters_.begin() + std::ssize(verdicts));
  }

  /// Done here and not by the sender, which may die between its commit and its next step.
  void wake_receivers(append& changes) {
    for (auto& next : changes)
      if (next.table == &table_of<handoff_row>() && next.action == change::kind::put)
        post(shared_.supervisor, wake_for_handoffs{from_cells<holdfast::address>(next.cells)});
  }

  void retry_later(const std::string& fault) {
    if (!retry_in_) {
      log_scope{"journal"}.error("{}; nothing is acknowledged until it works again", fault);
      post(shared_.supervisor, storage_report{fault});
    }
    retry_in_ = retry_in_ ? std::min(*retry_in_ * 2, longest_retry) : first_retry;
    delayed_anon_send(caf::actor_cast<journal_actor>(this), *retry_in_, letter<flush>{});
  }

  void run(const use_store& read) {
    try {
      read.work(store_.reader());
    } catch (const std::exception& fault) {
      read.failed(fault.what());
    }
  }

  const services& shared_;
  store& store_;
  std::vector<append> appends_;
  std::vector<waiter> waiters_;
  std::vector<use_store> reads_;
  bool flush_due_{};
  /// Set while the store fails.
  std::optional<duration> retry_in_;
};

} // namespace

journal_actor spawn_journal(caf::actor_system& system, const services& shared, store& writer,
                            scheduling mode) {
  // A thread of its own would escape the deterministic schedule.
  if (mode == scheduling::deterministic) return system.spawn<journal>(&shared, &writer);
  return system.spawn<journal, caf::detached>(&shared, &writer);
}

} // namespace holdfast
