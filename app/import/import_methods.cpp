// The running gateway's side of an import.
#include "app/gateway/context.hpp"
#include "app/import/destination.hpp"
#include "messages/session_key.hpp"

namespace holdfast {

void install_import_methods(gateway_context& gateway) {
  const auto answer = [](bool fresh) { return json::value(json::object{{"fresh", fresh}}); };
  gateway.methods.add<imported_conversation>(
      "import.session", scope::admin,
      [&gateway, answer](imported_conversation params, const method_call& call) {
        const auto key = parse_session_key(params.key.value, gateway.rules.get()->default_agent);
        if (!key) return call.refuse(key.error());
        gateway.actors.request<session_protocol>(
            key->value, import_session{std::move(params.label), std::move(params.entries)},
            call.answer_with(answer));
      });
  gateway.methods.add<add_job>(
      "import.job", scope::admin, [&gateway, answer](add_job job, const method_call& call) {
        gateway.actors.request<scheduler_protocol>(
            scheduler_name, std::move(job),
            call.answer_with([answer](const added_job& added) { return answer(added.fresh); }));
      });
}

} // namespace holdfast
