#include "app/channels/adapters/catch_up.hpp"

#include "actors/inbox/rules.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

inbound_message bookmark_of(const inbound_message& message) {
  return {.conversation = message.conversation, .mark = message.mark};
}

} // namespace

catch_up::catch_up(receiver& owner, history_source source, std::map<std::string, std::int64_t> bookmarks,
                   std::optional<wall_time> since)
    : owner_(owner),
      source_(std::move(source)),
      bookmarks_(std::move(bookmarks)),
      since_(since.value_or(wall_now())),
      pause_(owner.io) {}

void catch_up::begin() {
  begun_at_ = wall_now();
  listing_ = true;
  read_is_stale_ = true;
  caught_up_.clear();
}

void catch_up::add(const std::string& place) {
  if (caught_up_.contains(place)) return;
  behind_.try_emplace(place, owner_.io);
  enqueue(place);
}

void catch_up::listed() {
  listing_ = false;
  note_if_settled();
}

void catch_up::anchor(const std::string& conversation, bookmark from) {
  if (!bookmarks_.contains(from.place)) advance_to({.conversation = conversation, .mark = std::move(from)});
}

void catch_up::pass(const std::string& place, std::function<void()> deliver, bool read_first) {
  if (!is_behind(place) && !read_first && (!begun_at_ || caught_up_.contains(place))) return deliver();
  auto& waiting = behind_.try_emplace(place, owner_.io).first->second;
  if (!waiting.holds) return deliver();
  waiting.held.push_back(std::move(deliver));
  if (waiting.held.size() > 1) return;
  later(waiting.hold, longest_hold, place, &catch_up::stop_holding);
  enqueue(place);
}

void catch_up::hold_until_read(const std::string& place, std::function<void()> deliver) {
  behind_.at(place).held.push_back(std::move(deliver));
}

void catch_up::report(inbound_message message, std::function<void()> handled) {
  const auto found = behind_.find(message.mark->place);
  if (found == behind_.end()) return advance_to(std::move(message), std::move(handled));
  auto& [place, waiting] = *found;
  waiting.overtaking.insert(message.id);
  waiting.last_overtaking = bookmark_of(message);
  // The bookmark must not pass what is still unread.
  anchor(message.conversation, {place, position_of(place)});
  message.mark->place.clear();
  hand_over(std::move(message), std::move(handled));
}

void catch_up::advance_to(inbound_message message, std::function<void()> handled) {
  auto& furthest = bookmarks_[message.mark->place];
  message.mark->position = furthest = std::max(furthest, message.mark->position);
  hand_over(std::move(message), std::move(handled));
}

void catch_up::hand_over(inbound_message message, std::function<void()> handled) {
  ++uncommitted_;
  owner_.report(message_arrived{
      std::move(message),
      reply<intake>{owner_.guard([this, handled = std::move(handled)](const result<intake>& outcome) {
        // In a drain this never settles, so the next boot starts from what was saved before.
        if (!outcome) return;
        --uncommitted_;
        if (handled) handled();
        note_if_settled();
      })}});
}

std::int64_t catch_up::position_of(const std::string& place) const {
  const auto found = bookmarks_.find(place);
  const bool marked = found != bookmarks_.end();
  return std::max(marked ? found->second : source_.position_at(since_),
                  source_.position_at(wall_now() - longest_gap(marked)));
}

void catch_up::enqueue(const std::string& place) {
  if (reading_ == place) return;
  std::erase(order_, place);
  const bool someone_waits = !behind_.at(place).held.empty();
  order_.insert(someone_waits ? order_.begin() : order_.end(), place);
  read_next();
}

void catch_up::read_next() {
  if (reading_ || paused_ || order_.empty()) return;
  const auto place = std::move(order_.front());
  order_.pop_front();
  reading_ = place;
  read_is_stale_ = false;
  source_.read(place, position_of(place), owner_.guard([this, place](history_result page) {
    reading_.reset();
    if (page)
      take_page(place, std::move(*page));
    else
      take_fault(place, page.error());
    read_next();
    note_if_settled();
  }));
}

void catch_up::take_page(const std::string& place, history_page page) {
  auto& waiting = behind_.at(place);
  waiting.failures = 0;
  const auto position_before = position_of(place);
  std::ranges::sort(page.messages, {}, [](const auto& message) { return message.mark->position; });
  for (auto& message : page.messages) {
    message.mark->place = place;
    // One that was ignored must not be judged again, under rules that may have changed.
    if (waiting.overtaking.contains(message.id))
      advance_to(bookmark_of(message));
    else
      advance_to(std::move(message));
  }
  if (read_is_stale_ || (page.more && position_of(place) > position_before))
    order_.push_front(place);
  else
    finish(place);
}

void catch_up::take_fault(const std::string& place, const api_answer& answer) {
  const log_scope channel_log{"channels"};
  auto& waiting = behind_.at(place);
  if (answer.fault->pause > 0ms) {
    paused_ = true;
    pause_.expires_after(answer.fault->pause);
    pause_.async_wait(owner_.guard([this](boost::system::error_code /*cancelled*/) {
      paused_ = false;
      read_next();
    }));
  }
  const auto wait = wait_before_rereading({.refused = answer.is_refusal(), .failures = ++waiting.failures});
  if (!wait) {
    channel_log.warn("the history of {} may not be read, so what it missed stays unanswered: {}", place,
                     answer.fault->detail);
    return finish(place);
  }
  if (waiting.failures == 1)
    channel_log.warn("the history of {} cannot be read yet: {}", place, answer.fault->detail);
  later(waiting.reread, *wait, place, &catch_up::enqueue);
}

void catch_up::stop_holding(const std::string& place) {
  auto& waiting = behind_.at(place);
  waiting.holds = false;
  for (const auto& deliver : std::exchange(waiting.held, {})) deliver();
}

void catch_up::finish(const std::string& place) {
  caught_up_.insert(place);
  const auto node = behind_.extract(place);
  for (const auto& deliver : node.mapped().held) deliver();
  if (const auto& last = node.mapped().last_overtaking) advance_to(*last);
}

void catch_up::later(boost::asio::steady_timer& timer, duration wait, const std::string& place,
                     void (catch_up::*next)(const std::string&)) {
  timer.expires_after(wait);
  timer.async_wait(owner_.guard([this, place, next](boost::system::error_code cancelled) {
    if (!cancelled && is_behind(place)) (this->*next)(place);
  }));
}

void catch_up::note_if_settled() {
  if (!is_settled()) return;
  since_ = std::exchange(begun_at_, std::nullopt).value_or(since_);
  caught_up_.clear();
  source_.on_settled();
}

} // namespace holdfast
