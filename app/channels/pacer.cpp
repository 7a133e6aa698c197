#include "app/channels/pacer.hpp"

namespace holdfast {

namespace {

steady_time free_under(const rate_limit& limit, const std::deque<steady_time>& sends) {
  return limit.count == 0 || sends.size() < limit.count ? steady_time{} : sends.front() + limit.period;
}

void count_send(const rate_limit& limit, std::deque<steady_time>& sends, steady_time now) {
  sends.push_back(now);
  if (sends.size() > limit.count) sends.pop_front();
}

} // namespace

void pacer::add(request_clearance request, steady_time now) {
  const auto conversation = request.route.conversation;
  if (waiting_.insert_or_assign(conversation, std::move(request)).second)
    order_.emplace(std::max(now, conversation_free_at(conversation)), conversation);
}

std::optional<request_clearance> pacer::take(steady_time now) {
  if (const auto due = next_due(); !due || *due > now) return std::nullopt;
  const auto conversation = std::move(order_.extract(order_.begin()).mapped());
  count_send(overall_, all_sends_, now);
  if (per_conversation_.count > 0) count_send(per_conversation_, sends_[conversation], now);
  if (now >= next_sweep_) {
    std::erase_if(sends_,
                  [&](const auto& entry) { return entry.second.back() + per_conversation_.period <= now; });
    next_sweep_ = now + per_conversation_.period;
  }
  return std::move(waiting_.extract(conversation).mapped());
}

std::optional<steady_time> pacer::next_due() const {
  if (order_.empty()) return std::nullopt;
  return std::max({order_.begin()->first, free_under(overall_, all_sends_), paused_until_});
}

steady_time pacer::free_at(const std::string& conversation) const {
  return std::max({conversation_free_at(conversation), free_under(overall_, all_sends_), paused_until_});
}

void pacer::clear() {
  waiting_.clear();
  order_.clear();
}

steady_time pacer::conversation_free_at(const std::string& conversation) const {
  const auto found = sends_.find(conversation);
  return found == sends_.end() ? steady_time{} : free_under(per_conversation_, found->second);
}

} // namespace holdfast
