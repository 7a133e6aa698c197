// What a client of /v1/chat/completions asks for.
#pragma once

#include "app/gateway/routes.hpp"
#include "app/workspace/attachments.hpp"
#include "config/settings.hpp"
#include "messages/turn.hpp"

namespace holdfast {

/// A file that came inside a message, and is not stored yet.
struct inline_file {
  /// Its place in `messages`.
  std::size_t message{};
  std::string name;
  std::string media_type;
  std::string base64;
};

struct completion_request {
  session_key session;
  run_id run;
  /// The client named the run, and so can come back for its answer.
  bool keyed{};
  /// Such as a request for a title. It is not a turn, and `session` is never stored.
  bool auxiliary{};
  /// As the client wrote it.
  std::string model;
  bool stream{};
  bool stream_usage{};
  turn_options options;
  /// Not empty. The last is the user's, and the others begin the session if it is new.
  std::vector<entry> messages;
  std::vector<inline_file> files;
  std::shared_ptr<attachment_lease> file_lease;
};

/// `not_found` if the model names no agent.
result<completion_request> parse_completion_request(const web_request& http, const settings& config);

/// Moves `files` into the store, and into their messages. It blocks.
result<done> store_files(completion_request& request, const attachment_store& store);

} // namespace holdfast
