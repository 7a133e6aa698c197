#include "app/providers/model_host.hpp"

#include "app/providers/model_call.hpp"
#include "config/model_profiles.hpp"

namespace holdfast {

model_host::model_host(asio::io_context& io, blocking_pool& pool, http_client& http,
                       const latest<settings>& config, attachment_store attachments)
    : io_(io),
      pool_(pool),
      http_(http),
      config_(config),
      attachments_(std::move(attachments)),
      prompts_(io, pool),
      prompt_history_(pool) {}

void model_host::handle(model_request request, std::optional<probe_inputs> probe) {
  const auto& session =
      std::visit([](const auto& any) -> const session_key& { return any.session; }, request);
  if (const auto earlier = calls_.extract(session)) earlier.mapped()->cancel();
  if (auto* call_request = std::get_if<call_model>(&request)) {
    auto& slot = calls_[session];
    const auto call = slot = std::make_shared<model_call>(*this, std::move(*call_request), std::move(probe));
    call->start();
  }
}

model_host::model_state& model_host::get_model_state(const std::shared_ptr<const settings>& config,
                                                     const resolved_model& target) {
  if (model_states_config_ != config) {
    model_states_config_ = config;
    model_states_.clear();
  }
  const auto [item, is_new] = model_states_.try_emplace(target.name);
  if (is_new) item->second.profile = learned_profile{resolve_profile(target), *target.model.api};
  return item->second;
}

} // namespace holdfast
