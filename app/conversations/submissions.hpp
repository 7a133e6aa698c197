#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "app/gateway/context.hpp"
#include "messages/session.hpp"

namespace holdfast {

struct sent_attachment {
  std::string file_name;
  std::string mime_type;
  /// Base64, or a `data:` URL.
  std::string content;
};
BOOST_DESCRIBE_STRUCT(sent_attachment, (), (file_name, mime_type, content))

/// Hands clients' messages to their sessions. A message's attachments are stored first, and later messages
/// to that session wait behind it, so that the order holds.
class submissions {
 public:
  explicit submissions(gateway_context& gateway) : gateway_(gateway) {}

  /// `then` runs on any thread.
  void send(const session_key& session, submit message, std::vector<sent_attachment> files,
            sink<result<admission>> then);

  /// Calls `request` once the messages sent so far have been handed to the session.
  void in_order(const session_key& session, std::function<void()> request);

  /// The session of a run whose message is on its way to the store, where no query finds it yet.
  std::optional<session_key> holding(const run_id& run) const;

 private:
  struct waiting {
    submit message;
    std::vector<sent_attachment> files;
    sink<result<admission>> then;
    /// In place of all the above.
    std::function<void()> request;
  };

  void advance(const session_key& session);

  gateway_context& gateway_;
  std::unordered_map<session_key, std::deque<waiting>> lines_;
  std::multimap<run_id, session_key> unanswered_;
};

} // namespace holdfast
