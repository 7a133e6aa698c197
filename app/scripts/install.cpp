// Carries out `script_request`s, with a worker process for each script.
#include "app/gateway/context.hpp"
#include "app/scripts/script_worker.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

class script_host {
 public:
  explicit script_host(gateway_context& gateway) : gateway_(gateway) {}

  void serve(run_script& order) {
    const auto id = order.script;
    const auto config = gateway_.config.get();
    const auto* agent = config->agent(agent_of(order.session));
    workers_.try_emplace(id, gateway_.io, gateway_.pool, std::move(order),
                         agent ? agent->scripts : script_limits{}, [this, id] { workers_.erase(id); });
  }

  void serve(resume_script& order) {
    if (const auto found = workers_.find(order.script); found != workers_.end())
      return found->second.resume(std::move(order.report));
    order.report(script_stopped{order.script, script_status::failed,
                                "The script's process ended while it waited.", script_fault::worker_died});
  }

  void serve(const answer_script& answer) {
    if (const auto found = workers_.find(answer.script); found != workers_.end())
      found->second.answer(answer);
  }

  void serve(const end_script& order) { workers_.erase(order.script); }

  void end_all() { workers_.clear(); }

 private:
  gateway_context& gateway_;
  std::map<script_id, script_worker> workers_;
};

} // namespace

void install_scripts(gateway_context& gateway) {
  auto& host = gateway.keep<script_host>(gateway);
  gateway.outside.scripts = gateway.on_loop(
      [&host](script_request request) { std::visit([&](auto& order) { host.serve(order); }, request); });
  gateway.on_stopped.add([&host] { host.end_all(); });
}

} // namespace holdfast
