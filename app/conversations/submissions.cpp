#include "app/conversations/submissions.hpp"

#include "app/conversations/attachment_collector.hpp"
#include "app/io/crypto.hpp"
#include "app/workspace/attachments.hpp"
#include "config/paths.hpp"

namespace holdfast {

namespace {

result<std::vector<block>> store_all(const attachment_store& store,
                                     const std::vector<sent_attachment>& files) {
  if (files.size() > max_attachments_per_message)
    return failure(error_code::invalid,
                   fmt::format("a message has at most {} attachments", max_attachments_per_message));
  std::vector<block> blocks;
  for (const auto& file : files) {
    std::string_view content = file.content;
    if (content.starts_with("data:")) content.remove_prefix(content.find(',') + 1);
    const auto bytes = from_base64(content);
    if (!bytes)
      return failure(error_code::invalid,
                     fmt::format("attachments[{}].content must be base64", blocks.size()));
    auto stored = store.store(*bytes, file.file_name, file.mime_type);
    if (!stored) return std::unexpected{stored.error()};
    blocks.emplace_back(std::move(*stored));
  }
  return blocks;
}

} // namespace

void submissions::send(const session_key& session, submit message, std::vector<sent_attachment> files,
                       sink<result<admission>> then) {
  const auto forget = gateway_.on_loop([this](auto place) { unanswered_.erase(place); });
  // The answer itself does not go through the loop, or the run's events could overtake it.
  then = [answer = std::move(then), forget,
          place = unanswered_.emplace(message.run, session)](result<admission> outcome) {
    answer(std::move(outcome));
    forget(place);
  };
  if (files.empty() && !lines_.contains(session))
    return gateway_.actors.request<session_protocol>(session.value, std::move(message), std::move(then));
  auto& line = lines_[session];
  line.push_back({std::move(message), std::move(files), std::move(then)});
  if (line.size() == 1) advance(session);
}

void submissions::in_order(const session_key& session, std::function<void()> request) {
  if (!lines_.contains(session)) return request();
  lines_.at(session).push_back({.request = std::move(request)});
}

std::optional<session_key> submissions::holding(const run_id& run) const {
  const auto found = unanswered_.find(run);
  return found == unanswered_.end() ? std::nullopt : std::optional{found->second};
}

void submissions::advance(const session_key& session) {
  auto& line = lines_.at(session);
  for (; !line.empty() && line.front().files.empty(); line.pop_front())
    if (line.front().request)
      line.front().request();
    else
      gateway_.actors.request<session_protocol>(session.value, std::move(line.front().message),
                                                std::move(line.front().then));
  if (line.empty()) {
    lines_.erase(session);
    return;
  }
  const auto lease = gateway_.get<attachment_collector>().create_lease();
  line.front().then = [then = std::move(line.front().then),
                       held_lease = lease](result<admission> outcome) mutable {
    then(std::move(outcome));
    held_lease.reset();
  };
  gateway_.pool.run([store = attachment_store{gateway_.paths.state, lease},
                     files = std::exchange(line.front().files, {})] { return store_all(store, files); },
                    [this, session, &line](result<std::vector<block>> stored) {
                      if (stored) {
                        std::ranges::move(*stored, std::back_inserter(line.front().message.blocks));
                      } else {
                        line.front().then(std::unexpected{stored.error()});
                        line.pop_front();
                      }
                      advance(session);
                    });
}

} // namespace holdfast
