#include "app/openai_endpoint/completion_response.hpp"

#include <fmt/ranges.h>

#include "actors/session/silence_token.hpp"
#include "app/openai_endpoint/approval_notice.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"
#include "persistence/queries/approvals.hpp"
#include "persistence/queries/step_texts.hpp"

namespace holdfast {
namespace {

/// Below the idle timeout of common proxies, which is 30 s or more.
constexpr duration stream_keep_alive_interval = 15s;

constexpr std::string_view stream_restarted_message =
    "the model broke off and began its answer again, and a stream cannot take text back; repeat the request "
    "with the same Idempotency-Key to get the whole answer";

json::object make_error_body(int status, std::string_view code, std::string_view message) {
  return {{"error",
           {{"message", message},
            {"type", status < 500 ? "invalid_request_error" : "server_error"},
            {"param", nullptr},
            {"code", code}}}};
}

json::object serialize_completion_usage(const token_usage& usage) {
  return {{"prompt_tokens", usage.input},
          {"completion_tokens", usage.output},
          {"total_tokens", usage.input + usage.output},
          {"prompt_tokens_details", json::object{{"cached_tokens", usage.cache_read}}}};
}

std::string format_data_event(const json::object& data) {
  return "data: " + json::serialize(data) + "\n\n";
}

std::string join_step_texts(const std::vector<std::string>& earlier_texts, std::string_view final_text) {
  std::vector<std::string_view> paragraphs;
  for (const auto& text : earlier_texts)
    if (is_visible_text(text)) paragraphs.push_back(trim(text));
  if (!final_text.empty()) paragraphs.push_back(final_text);
  return fmt::to_string(fmt::join(paragraphs, "\n\n"));
}

} // namespace

// OpenAI's clients repeat a failed request by default, and a second run could repeat an effect.
web_response make_permanent_error_response(int status, std::string_view code, std::string_view message) {
  auto response = json_response(status, make_error_body(status, code, message));
  response.headers.emplace_back("x-should-retry", "false");
  return response;
}

web_response make_rejection_response(const error& reason) {
  switch (reason.code) {
    case error_code::invalid:
      return make_permanent_error_response(400, "invalid_request", reason.message);
    case error_code::not_found:
      return make_permanent_error_response(404, "model_not_found", reason.message);
    case error_code::conflict:
      return make_permanent_error_response(409, "idempotency_key_reused", reason.message);
    case error_code::restarting:
    case error_code::unavailable:
      break;
  }
  auto response = json_response(503, make_error_body(503, name_of(reason.code), reason.message));
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

completion_response::completion_response(asio::io_context& io, blocking_pool& pool,
                                         const completion_request& request,
                                         std::shared_ptr<web_exchange> exchange)
    : pool_(pool),
      exchange_(std::move(exchange)),
      keep_alive_timer_(io),
      run_(request.run),
      model_(request.model),
      keyed_(request.keyed),
      stream_(request.stream),
      stream_usage_(request.stream_usage) {}

void completion_response::begin(wall_time created_at, run_origin origin) {
  created_at_ = created_at;
  stage_ = stage::running;
  missed_events_ |= origin == run_origin::earlier_request;
  if (stream_) {
    exchange_->begin({.content_type = "text/event-stream", .headers = {{"Cache-Control", "no-cache"}}});
    send_chunk({{"role", "assistant"}, {"content", ""}});
    schedule_keep_alive();
    if (missed_events_) send_pending_approvals();
  }
  if (early_end_) on_end(*early_end_);
}

void completion_response::on_text(const run_text& event) {
  missed_events_ |= stage_ == stage::unadmitted;
  if (stage_ != stage::running || !is_streaming_text()) return;
  // Text that contradicts what was sent is dealt with when its step ends.
  send_content(text_.add(event.text, event.replace).value_or(""));
}

void completion_response::on_tool_call() {
  called_tools_ = true;
  if (stage_ == stage::running && is_streaming_text()) send_content(text_.end_step());
}

void completion_response::on_approval_request(const call_row& call) {
  missed_events_ |= stage_ == stage::unadmitted;
  if (stage_ == stage::running && stream_ && announced_approvals_.insert(call.id).second)
    send_content(text_.insert_paragraph(format_approval_notice(call)));
}

void completion_response::on_end(const run_ended& event) {
  if (stage_ == stage::unadmitted) early_end_ = event;
  if (stage_ != stage::running) return;
  stage_ = stage::ended;
  switch (event.outcome) {
    case turn_outcome::answered:
    case turn_outcome::silent:
      break;
    case turn_outcome::merged:
      return send_error(409, "merged",
                        "the message joined another turn of its session, which answers for both");
    case turn_outcome::aborted:
      return send_error(409, "aborted", "the run was aborted");
    case turn_outcome::failed:
    case turn_outcome::failed_closed:
      return send_error(502, name_of(event.outcome), event.text);
    case turn_outcome::timed_out:
      return send_error(504, "timed_out", event.text);
  }
  const auto usage = event.usage.value_or(token_usage{});
  auto final_text = event.outcome == turn_outcome::answered ? event.text : std::string{};
  if (!is_streaming_text() && (called_tools_ || missed_events_))
    return send_answer_with_stored_steps(std::move(final_text), usage);
  // Text that was streamed before the model chose silence is not a contradiction.
  if (event.outcome == turn_outcome::silent) text_.end_step();
  send_answer(final_text, usage);
}

void completion_response::schedule_keep_alive() {
  keep_alive_timer_.expires_after(stream_keep_alive_interval);
  keep_alive_timer_.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
    const auto self = weak.lock();
    if (cancelled || !self) return;
    self->exchange_->write(": keep-alive\n\n");
    self->schedule_keep_alive();
  });
}

void completion_response::send_pending_approvals() {
  pool_.query(pending_approvals, [self = shared_from_this()](const result<std::vector<call_row>>& calls) {
    if (!calls)
      return log_scope{"openai-endpoint"}.warn("cannot read the pending approvals of run {}: {}",
                                               self->run_.value, calls.error().message);
    for (const auto& call : *calls)
      if (call.run == self->run_) self->on_approval_request(call);
  });
}

void completion_response::send_answer_with_stored_steps(std::string final_text, token_usage usage) {
  pool_.query([run = run_](database& db) { return read_texts_before_tool_calls(db, run); },
              [self = shared_from_this(), final_text = std::move(final_text),
               usage](const result<std::vector<std::string>>& texts) {
                if (texts) return self->send_answer(join_step_texts(*texts, final_text), usage);
                // Dropping the response makes the client retry, which is safe only with a key.
                if (!self->keyed_)
                  self->send_error(502, "failed",
                                   "the run ended, but its answer cannot be read: " + texts.error().message);
              });
}

void completion_response::send_answer(std::string_view answer, const token_usage& usage) {
  if (!stream_) {
    auto body = make_envelope("chat.completion");
    body["choices"] = json::array{json::object{{"index", 0},
                                               {"message", {{"role", "assistant"}, {"content", answer}}},
                                               {"finish_reason", finish_reason_}}};
    body["usage"] = serialize_completion_usage(usage);
    return exchange_->respond(json_response(200, std::move(body)));
  }
  const auto unsent_text = text_.finish(answer);
  if (!unsent_text) return send_error(502, "stream_restarted", stream_restarted_message);
  send_content(*unsent_text);
  send_chunk({}, json::value(finish_reason_));
  if (stream_usage_) {
    auto chunk = make_envelope("chat.completion.chunk");
    chunk["choices"] = json::array{};
    chunk["usage"] = serialize_completion_usage(usage);
    exchange_->write(format_data_event(chunk));
  }
  exchange_->write("data: [DONE]\n\n");
  exchange_->finish();
}

void completion_response::send_content(std::string_view text) {
  if (!text.empty()) send_chunk({{"content", text}});
}

void completion_response::send_chunk(json::object delta, const json::value& finish_reason) {
  auto chunk = make_envelope("chat.completion.chunk");
  chunk["choices"] =
      json::array{json::object{{"index", 0}, {"delta", std::move(delta)}, {"finish_reason", finish_reason}}};
  exchange_->write(format_data_event(chunk));
}

void completion_response::send_error(int status, std::string_view code, std::string_view message) {
  if (!stream_) return exchange_->respond(make_permanent_error_response(status, code, message));
  exchange_->write(format_data_event(make_error_body(status, code, message)));
  exchange_->finish();
}

json::object completion_response::make_envelope(std::string_view object) const {
  const auto created = std::chrono::floor<std::chrono::seconds>(created_at_).time_since_epoch().count();
  return {{"id", "chatcmpl-" + run_.value}, {"object", object}, {"created", created}, {"model", model_}};
}

} // namespace holdfast
