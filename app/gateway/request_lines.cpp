#include "app/gateway/request_lines.hpp"

namespace holdfast {

void request_lines::join(const std::string& subject, std::function<void(request_hold)> request) {
  auto& line = lines_[subject];
  line.push_back(std::move(request));
  if (line.size() == 1) begin_first(subject);
}

void request_lines::begin_first(const std::string& subject) {
  const auto request = std::exchange(lines_.at(subject).front(), nullptr);
  request(request_hold{nullptr, gateway_.on_loop([this, subject](void* /*nothing*/) {
                         auto& line = lines_.at(subject);
                         line.pop_front();
                         if (!line.empty()) return begin_first(subject);
                         lines_.erase(subject);
                       })});
}

} // namespace holdfast
