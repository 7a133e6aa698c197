#include "app/server/growing_messages.hpp"

#include "messages/text.hpp"

namespace holdfast {

std::vector<json::object> growing_messages::adapt(json::object event) {
  const std::string run{event.at("runId").as_string()};
  const std::string state{event.at("state").as_string()};
  std::vector<json::object> events;
  if (auto* message = event.if_contains("message")) {
    auto& text = message->at("content").at(0).at("text").as_string();
    auto& [earlier, current] = runs_[run];
    const auto before = earlier.size() + current.size();
    if (!trim(text).starts_with(trim(current))) earlier += std::exchange(current, {}) + "\n\n";
    if (text.size() > current.size()) current = text;
    text = earlier + current;
    event.erase("replace");
    const json::string added{text.subview(before)};
    if (state == "delta") event["deltaText"] = added;
    if (state == "error")
      events.push_back({{"runId", run},
                        {"sessionKey", event.at("sessionKey")},
                        {"seq", event.at("seq")},
                        {"state", "delta"},
                        {"deltaText", added},
                        {"message", *message}});
  }
  if (state != "delta") runs_.erase(run);
  events.push_back(std::move(event));
  return events;
}

} // namespace holdfast
