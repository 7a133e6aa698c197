#pragma once

#include <boost/asio/steady_timer.hpp>

#include "app/providers/answer_stream.hpp"
#include "app/providers/attempt_plan.hpp"
#include "app/providers/demo_model.hpp"
#include "app/providers/model_host.hpp"

namespace holdfast {

/// One `call_model`, through all its attempts to its last report. The host is its only lasting owner.
class model_call : public std::enable_shared_from_this<model_call> {
 public:
  model_call(model_host& host, call_model request, std::optional<probe_inputs> probe);

  void start();
  void cancel();

 private:
  // The inputs, which all attempts share.
  result<done> add_candidates(const agent_settings& agent);
  void load_workspace(const agent_id& agent);
  void compose_prompt(const agent_prompts& prompts);
  void use_fixed_prompt(std::string text);
  void load_files();

  // One attempt.
  void start_attempt();
  model_prompt make_prompt(const request_options& options, const encoded_tools& tools) const;
  std::shared_ptr<const encoded_tools> get_tool_encoding(const request_options& options) const;
  void send_request();
  void receive_bytes(const incoming_response& response, std::string_view bytes);
  void finish_stream(std::optional<provider_error> transport_error);
  void call_plugin();
  void play_demo(demo_answer answer, std::size_t spoken_bytes);

  // Its outcome.
  void handle_answer(answer_draft& draft);
  void handle_error(provider_error error);
  std::optional<request_record> make_request_record() const;
  void report_text(text_delta delta);
  void report_failure(std::string_view message, bool is_context_overflow = false);
  void report_end(model_report last);

  /// A callback that does nothing once the call is over, and keeps the call alive while it runs.
  template <class Step>
  auto bind_while_open(Step step);
  template <class Step>
  void schedule_step(steady_time time, Step step);

  model_host& host_;
  call_model request_;
  std::optional<probe_inputs> probe_;
  std::shared_ptr<const settings> config_;
  std::optional<thinking_level> thinking_;
  shared_prompt_version current_version_;
  conversation_prompt system_prompt_;
  std::string system_tail_;
  cctz::time_zone zone_;
  loaded_attachments attachments_;

  std::vector<candidate> candidates_;
  candidate* current_{};
  /// Of the current attempt.
  std::shared_ptr<const encoded_tools> tools_;
  http_call transfer_;
  std::optional<cancellation> plugin_call_;
  std::optional<answer_stream> stream_;
  asio::steady_timer timer_;
  bool suspects_overflow_{};
  bool has_received_bytes_{};
  bool text_reported_{};
  /// What was reported belongs to an attempt that failed.
  bool text_is_stale_{};
};

} // namespace holdfast
