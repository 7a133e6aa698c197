#pragma once

#include "app/net/event_stream.hpp"
#include "app/providers/model_protocol.hpp"

namespace holdfast {

/// Turns the bytes of one response into an answer.
class answer_stream {
 public:
  explicit answer_stream(std::unique_ptr<event_decoder> decoder) : decoder_(std::move(decoder)) {}

  void feed(std::string_view bytes);
  /// More bytes would change nothing.
  bool is_over() const { return draft.error || draft.stage == stream_stage::closed; }

  /// Afterwards, the draft has either an error or a whole answer. `broken` is why the response ended early.
  void end(std::optional<provider_error> broken = {});

  answer_draft draft;

 private:
  void read_event(const server_event& event);

  enum class body_form { unknown, events, document };

  std::unique_ptr<event_decoder> decoder_;
  event_stream_parser parser_;
  body_form form_{};
  /// A body that is one JSON document or a web page, and no stream.
  std::string document_;
};

} // namespace holdfast
