#include "app/channels/adapters/slack_history.hpp"

#include "app/channels/adapters/adapter.hpp"
#include "app/net/url.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t microseconds_per_second = 1'000'000;

struct listing {
  provider_api api;
  std::string path;
  std::string key;
  sink<slack_items> then;
  json::array items;
};

void read_page(const std::shared_ptr<listing>& list, const std::string& cursor) {
  const auto path = list->path + "&limit=200" + (cursor.empty() ? "" : "&cursor=" + percent_encoded(cursor));
  list->api.get(path, [list, cursor](api_answer answer) {
    if (answer.fault) return list->then(std::unexpected{std::move(answer)});
    for (const auto& item : list_at(answer.body, list->key)) list->items.push_back(item);
    const auto next = text_at(answer.body, "response_metadata.next_cursor");
    // The newest come first, so a list that was cut short would skip the oldest for good.
    if (next.empty() || next == cursor) return list->then(std::move(list->items));
    read_page(list, next);
  });
}

} // namespace

std::int64_t slack_position(std::string_view ts) {
  const auto point = std::min(ts.find('.'), ts.size());
  std::string fraction{ts.substr(std::min(point + 1, ts.size()))};
  fraction.resize(6, '0');
  return number_from(std::string{ts.substr(0, point)} + fraction);
}

std::int64_t slack_position_at(wall_time time) {
  return std::chrono::microseconds{time.time_since_epoch()}.count();
}

void read_slack_list(const provider_api& api, const std::string& path, const std::string& key,
                     sink<slack_items> then) {
  read_page(std::make_shared<listing>(listing{api, path, key, std::move(then)}), {});
}

void read_slack_history(const provider_api& api, const chat_route& place, std::int64_t after,
                        sink<slack_items> then) {
  const auto method = place.thread.empty()
                          ? "/conversations.history?"
                          : "/conversations.replies?ts=" + percent_encoded(place.thread) + '&';
  read_slack_list(api,
                  fmt::format("{}channel={}&oldest={}.{:06}&include_all_metadata=true", method,
                              percent_encoded(place.conversation), after / microseconds_per_second,
                              after % microseconds_per_second),
                  "messages", std::move(then));
}

} // namespace holdfast
