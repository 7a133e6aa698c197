#include "actors/plugins/supervision.hpp"

#include <algorithm>

#include "actors/engine/earliest.hpp"
#include "actors/supervisor/rules.hpp"
#include "messages/duration_text.hpp"

namespace holdfast {

namespace {

const log_scope log{"plugins"};

std::string late(std::string_view what, duration timeout) {
  return fmt::format("missed its deadline of {} in {}", duration_text(timeout), what);
}

} // namespace

supervised_plugin::supervised_plugin(plugin_manifest manifest, std::function<life_port(int)> spawn,
                                     steady_time now)
    : manifest_(std::move(manifest)), spawn_(std::move(spawn)), current_(0), born_at_(now) {
  lives_.emplace(0, life{spawn_(0)});
}

void supervised_plugin::take(plugin_call call) {
  if (waiting_.size() < max_waiting_mail) return waiting_.push_back({std::move(call)});
  if (!std::exchange(overflowing_, true))
    log.warn("the plugin {} cannot keep up: its events are dropped and its calls fail", name());
  refuse(call, "is overloaded");
}

void supervised_plugin::take(const call_answered& answer) {
  const auto call = close(answer.id);
  if (!call) return;
  if (call->life == current_) deaths_in_a_row_ = 0;
  answer.conclude();
}

void supervised_plugin::take(call_progressed progress) {
  if (const auto call = open_.find(progress.id); call != open_.end() && call->second.progress)
    call->second.progress(std::move(progress.text));
}

void supervised_plugin::take(const mail_handled& handled) {
  if (handled.life.number != current_) {
    if (handled.exception)
      log.warn("the plugin {} threw after it was replaced: {}", name(), *handled.exception);
    return;
  }
  const auto finished = *std::exchange(handling_, std::nullopt);
  status_.state = plugin_state::running;
  if (handled.exception)
    fault(*current_, finished.id, "threw an exception in " + finished.what, *handled.exception);
}

void supervised_plugin::take(continuation_due due) {
  if (due.life.number == current_)
    return waiting_.push_back(
        {{.what = "a callback", .mail = std::move(due.next), .timeout = manifest_.timeout}});
  if (const auto old = lives_.find(due.life.number); old != lives_.end() && !old->second.told_to_end)
    old->second.port.send(std::move(due.next));
}

void supervised_plugin::take(const life_ended& ended) {
  lives_.erase(ended.life.number);
}

void supervised_plugin::take(switch_channel order) {
  receiving_wanted_ = order.start.has_value();
  if (order.start) channel_start_ = std::move(order.start);
  channel_owed_ = true;
}

void supervised_plugin::take(channel_reported news) {
  if (!channel_start_) return;
  // The next life starts from it.
  if (const auto* saved = std::get_if<save_memo>(&news.report)) channel_start_->memo = saved->memo;
  channel_start_->report(std::move(news.report));
}

void supervised_plugin::take(const gateway_health& health) {
  service_wanted_ = manifest_.has_service && health.phase == gateway_phase::serving && !health.breaker_until;
}

std::optional<steady_time> supervised_plugin::attend(steady_time now) {
  expire(now);
  for (auto call = waiting_.rbegin(); call != waiting_.rend() && !call->since; ++call) call->since = now;
  if (!current_) revive(now);
  if (current_ && !handling_)
    if (auto call = next_mail()) hand_over(std::move(*call), now);
  if (!current_) give_up_waiting(now);
  if (waiting_.empty()) overflowing_ = false;
  status_.mailbox = std::ssize(waiting_) + std::ssize(open_);

  auto next = handling_ ? std::optional{handling_->deadline} : std::nullopt;
  if (!deadlines_.empty()) next = earliest(next, deadlines_.begin()->first);
  if (current_) return next;
  for (const auto& [call, since] : waiting_)
    if (call.id) next = earliest(next, *since + call.timeout);
  return status_.state == plugin_state::stuck ? next : earliest(next, respawn_at_);
}

void supervised_plugin::end(bool retire_first) {
  if (retire_first && current_) lives_.at(*current_).port.send(retire{});
  for (const auto& [number, one] : lives_)
    if (!one.told_to_end) one.port.end();
}

void supervised_plugin::expire(steady_time now) {
  if (handling_ && handling_->deadline <= now)
    fault(*current_, handling_->id, late(handling_->what, handling_->timeout));
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const auto id = deadlines_.begin()->second;
    const auto& call = open_.at(id);
    fault(call.life, id, late(call.what, call.timeout));
  }
}

void supervised_plugin::revive(steady_time now) {
  if (!respawn_at_) {
    deaths_in_a_row_ = deaths_in_a_row(deaths_in_a_row_, now - born_at_);
    respawn_at_ = now + respawn_delay(deaths_in_a_row_);
  }
  if (*respawn_at_ > now) return;
  if (stuck_lives() >= max_stuck_lives) {
    if (std::exchange(status_.state, plugin_state::stuck) != plugin_state::stuck)
      log.error("the plugin {} has {} threads that have not returned; it stays down until one does", name(),
                max_stuck_lives);
    return;
  }
  respawn_at_.reset();
  born_at_ = now;
  current_ = ++status_.restarts;
  status_.state = plugin_state::restarting;
  lives_.emplace(*current_, life{spawn_(*current_)});
  channel_owed_ = receiving_wanted_;
  hand_over({.what = "its set-up", .mail = run_set_up{}, .timeout = manifest_.timeout}, now);
}

void supervised_plugin::give_up_waiting(steady_time now) {
  std::erase_if(waiting_, [&](const waiting_call& next) {
    if (!next.call.id || *next.since + next.call.timeout > now) return false;
    log.error("the plugin {} was not back in time for {}", name(), next.call.what);
    refuse(next.call, "is being restarted");
    return true;
  });
}

std::optional<plugin_call> supervised_plugin::next_mail() {
  if (status_.service_running != service_wanted_) {
    status_.service_running = service_wanted_;
    return plugin_call{
        .what = "its service", .mail = switch_service{service_wanted_}, .timeout = manifest_.timeout};
  }
  if (std::exchange(channel_owed_, false)) {
    // The life gives it a sink of its own.
    auto order = receiving_wanted_
                     ? channel_request{start_channel{{}, channel_start_->memo, channel_start_->bookmarks}}
                     : channel_request{stop_receiving{}};
    return plugin_call{.what = "its channel", .mail = std::move(order), .timeout = manifest_.timeout};
  }
  while (!waiting_.empty()) {
    auto call = std::move(waiting_.front().call);
    waiting_.pop_front();
    if (!call.cancelled || !call.cancelled->is_requested()) return call;
    refuse(call, "was no longer needed");
  }
  return std::nullopt;
}

void supervised_plugin::hand_over(plugin_call call, steady_time now) {
  auto& target = lives_.at(*current_);
  const auto deadline = now + call.timeout;
  if (call.id) {
    ++target.open_calls;
    deadlines_.emplace(deadline, call.id);
    open_.emplace(call.id, open_call{*current_, call.what, call.timeout, deadline, std::move(call.fail),
                                     std::move(call.progress)});
  }
  handling_ = {call.id, std::move(call.what), call.timeout, deadline};
  target.port.send(std::move(call.mail));
}

void supervised_plugin::refuse(const plugin_call& call, std::string_view why) const {
  if (call.fail) call.fail({error_code::restarting, fmt::format("the plugin {} {}", name(), why)});
}

std::optional<supervised_plugin::open_call> supervised_plugin::close(ticket id) {
  auto found = open_.extract(id);
  if (!found) return std::nullopt;
  auto& call = found.mapped();
  deadlines_.erase({call.deadline, id});
  --lives_.at(call.life).open_calls;
  end_if_done(call.life);
  return std::move(call);
}

void supervised_plugin::fault(int life, ticket id, const std::string& problem, std::string_view detail) {
  const auto message = fmt::format("the plugin {} {}", name(), problem);
  // Only the log has an exception's text, which may hold anything.
  log.error("{}{}{}", message, detail.empty() ? "" : ": ", detail);
  status_.last_fault = problem;
  if (life == current_) {
    const auto& port = lives_.at(life).port;
    std::erase_if(waiting_, [&](const waiting_call& next) {
      const bool its_own = std::holds_alternative<continuation>(next.call.mail);
      if (its_own) port.send(next.call.mail);
      return its_own;
    });
    port.send(retire{});
    current_.reset();
    handling_.reset();
    status_.state = plugin_state::restarting;
    status_.service_running = false;
    if (receiving_wanted_) channel_start_->report(link_changed{link_state::down, message});
    end_if_done(life);
  }
  if (const auto call = close(id)) call->fail({error_code::unavailable, message});
}

void supervised_plugin::end_if_done(int number) {
  auto& old = lives_.at(number);
  if (number != current_ && old.open_calls == 0 && !std::exchange(old.told_to_end, true)) old.port.end();
}

std::size_t supervised_plugin::stuck_lives() const {
  return std::ranges::count_if(lives_, [](const auto& item) { return item.second.told_to_end; });
}

} // namespace holdfast
