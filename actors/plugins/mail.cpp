#include "actors/plugins/mail.hpp"

namespace holdfast {

void keeper_line::send(keeper_mail mail) {
  const std::scoped_lock lock{mutex_};
  if (cut_) return;
  if (keeper_) return keeper_(std::move(mail));
  early_.push_back(std::move(mail));
}

void keeper_line::open(sink<keeper_mail> keeper) {
  const std::scoped_lock lock{mutex_};
  keeper_ = std::move(keeper);
  for (auto& mail : std::exchange(early_, {})) keeper_(std::move(mail));
}

void keeper_line::cut() {
  const std::scoped_lock lock{mutex_};
  cut_ = true;
  keeper_ = nullptr;
  early_.clear();
}

} // namespace holdfast
