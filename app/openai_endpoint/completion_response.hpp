#pragma once

#include <set>

#include <boost/asio/steady_timer.hpp>

#include "app/io/blocking_pool.hpp"
#include "app/openai_endpoint/append_only_text.hpp"
#include "app/openai_endpoint/completion_request.hpp"
#include "messages/events.hpp"

namespace holdfast {

/// For a request that was not admitted.
web_response make_rejection_response(const error& reason);

/// OpenAI's error object, with the header that stops its clients from retrying.
web_response make_permanent_error_response(int status, std::string_view code, std::string_view message);

enum class run_origin { this_request, earlier_request };

/// Writes one run's answer to one client.
class completion_response : public std::enable_shared_from_this<completion_response> {
 public:
  completion_response(asio::io_context& io, blocking_pool& pool, const completion_request& request,
                      std::shared_ptr<web_exchange> exchange);

  /// Nothing is written before this, because the request may still be rejected.
  void begin(wall_time created_at, run_origin origin);
  void reject(const error& reason) { exchange_->respond(make_rejection_response(reason)); }

  void on_text(const run_text& event);
  void on_tool_call();
  void on_approval_request(const call_row& call);
  void on_end(const run_ended& event);
  void mark_truncated() { finish_reason_ = "length"; }

 private:
  enum class stage { unadmitted, running, ended };

  /// Otherwise the client gets the answer in one piece.
  bool is_streaming_text() const { return stream_ && !missed_events_; }
  void schedule_keep_alive();
  void send_pending_approvals();
  void send_answer_with_stored_steps(std::string final_text, token_usage usage);
  void send_answer(std::string_view answer, const token_usage& usage);
  void send_content(std::string_view text);
  void send_chunk(json::object delta, const json::value& finish_reason = nullptr);
  void send_error(int status, std::string_view code, std::string_view message);
  json::object make_envelope(std::string_view object) const;

  blocking_pool& pool_;
  std::shared_ptr<web_exchange> exchange_;
  asio::steady_timer keep_alive_timer_;
  run_id run_;
  std::string model_;
  bool keyed_;
  bool stream_;
  bool stream_usage_;
  wall_time created_at_;
  std::string_view finish_reason_ = "stop";
  stage stage_{};
  /// An earlier request started the run, or its events arrived before the admission.
  bool missed_events_{};
  bool called_tools_{};
  std::optional<run_ended> early_end_;
  std::set<call_id> announced_approvals_;
  append_only_text text_;
};

} // namespace holdfast
