// Serves the sessions' model requests.
#pragma once

#include <unordered_map>

#include "app/providers/provider_error.hpp"
#include "app/providers/tool_encoding.hpp"
#include "app/workspace/attachments.hpp"
#include "app/workspace/prompt_cache.hpp"
#include "messages/model.hpp"
#include "messages/plugin_calls.hpp"

namespace holdfast {

class model_call;

/// Makes a call a diagnosis: it reads no file, logs no error, and neither waits out an error nor uses a
/// fallback.
struct probe_inputs {
  std::string system_prompt;
  loaded_attachments attachments;
  std::function<void(const provider_error&)> on_error;
};

/// Asio thread only.
class model_host {
 public:
  model_host(asio::io_context& io, blocking_pool& pool, http_client& http, const latest<settings>& config,
             attachment_store attachments);

  void handle(model_request request, std::optional<probe_inputs> probe = std::nullopt);
  std::int64_t failed_requests() const { return failed_requests_; }

  /// Serves the providers whose `api` is "plugin". It calls back on the Asio thread.
  std::function<void(model_question, sink<result<model_answer>>)> ask_plugin;

 private:
  friend class model_call;

  struct model_state {
    learned_profile profile;
    /// Until then, it is tried after its fallbacks.
    steady_time cooldown_end;
  };

  /// A new config discards what was learned under the old one.
  model_state& get_model_state(const std::shared_ptr<const settings>& config, const resolved_model& target);

  asio::io_context& io_;
  blocking_pool& pool_;
  http_client& http_;
  const latest<settings>& config_;
  attachment_store attachments_;
  prompt_cache prompts_;
  prompt_history prompt_history_;
  tool_encoding_cache tool_encodings_;
  /// By `provider/id`, under `model_states_config_`.
  std::map<std::string, model_state> model_states_;
  std::shared_ptr<const settings> model_states_config_;
  std::unordered_map<session_key, std::shared_ptr<model_call>> calls_;
  std::int64_t failed_requests_{};
};

} // namespace holdfast
