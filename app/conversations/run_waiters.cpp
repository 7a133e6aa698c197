#include "app/conversations/run_waiters.hpp"

#include <boost/asio/steady_timer.hpp>

#include "persistence/queries/session_views.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace {

std::optional<run_ended> stored_end(database& db, const run_id& run) {
  const auto turn = find_turn(db, run);
  if (!turn || !turn->outcome) return std::nullopt;
  return run_ended{run_ref{turn->session, run},
                   *turn->outcome,
                   reply_of(db, *turn),
                   turn->usage,
                   turn->merged_into ? run_of(db, *turn->merged_into) : std::nullopt,
                   turn->accepted_at,
                   turn->updated_at};
}

} // namespace

struct run_waiters::waiter {
  run_id run;
  std::optional<steady_time> deadline;
  asio::steady_timer timer;
  std::optional<std::weak_ptr<caller>> client;
  /// Empty once it has been called.
  sink<result<std::optional<run_ended>>> then;
};

run_waiters::run_waiters(gateway_context& gateway) : gateway_(gateway) {
  gateway.on_event.add([this](const gateway_event& event) {
    const auto* end = std::get_if<run_ended>(&event);
    if (!end || waiting_.empty()) return;
    if (const auto listed = waiting_.extract(end->of.run))
      for (const auto& one : listed.mapped()) conclude(one, *end);
  });
}

void run_waiters::await(const run_id& run, std::optional<duration> patience,
                        const std::shared_ptr<caller>& client, sink<result<std::optional<run_ended>>> then) {
  if (waits_until_sweep_-- == 0) drop_abandoned();
  const auto one = std::make_shared<waiter>(run, std::nullopt, asio::steady_timer{gateway_.io}, std::nullopt,
                                            std::move(then));
  if (client) one->client = client;
  if (patience) one->deadline = std::chrono::steady_clock::now() + *patience;
  follow(run, one);
}

// It listens before it looks, so an end between the two is not missed.
void run_waiters::follow(const run_id& run, const std::shared_ptr<waiter>& one) {
  unlist(one);
  one->run = run;
  one->timer.cancel();
  waiting_[run].insert(one);
  gateway_.pool.query([run](database& db) { return stored_end(db, run); },
                      [this, run, one](result<std::optional<run_ended>> stored) {
                        if (!one->then || one->run != run) return;
                        if (!stored) return release(one, std::move(stored));
                        if (*stored) return conclude(one, **stored);
                        if (!one->deadline) return;
                        one->timer.expires_at(*one->deadline);
                        one->timer.async_wait([this, one](auto cancelled) {
                          if (!cancelled) release(one, std::nullopt);
                        });
                      });
}

void run_waiters::conclude(const std::shared_ptr<waiter>& one, const run_ended& end) {
  if (end.merged_into) return follow(*end.merged_into, one);
  release(one, end);
}

void run_waiters::release(const std::shared_ptr<waiter>& one, result<std::optional<run_ended>> outcome) {
  unlist(one);
  one->timer.cancel();
  if (one->then) std::exchange(one->then, nullptr)(std::move(outcome));
}

void run_waiters::unlist(const std::shared_ptr<waiter>& one) {
  const auto listed = waiting_.find(one->run);
  if (listed != waiting_.end() && listed->second.erase(one) > 0 && listed->second.empty())
    waiting_.erase(listed);
}

// A wait for a run that never comes would otherwise outlast its client by as long as the client asked.
void run_waiters::drop_abandoned() {
  constexpr std::size_t least_waits_between_sweeps = 1024;
  std::vector<std::shared_ptr<waiter>> abandoned;
  waits_until_sweep_ = least_waits_between_sweeps;
  for (const auto& [run, waiters] : waiting_) {
    for (const auto& one : waiters) {
      if (one->client && one->client->expired())
        abandoned.push_back(one);
      else
        ++waits_until_sweep_;
    }
  }
  for (const auto& one : abandoned) {
    one->then = nullptr;
    release(one, std::nullopt);
  }
}

} // namespace holdfast
