#include "test/kit/plugins.hpp"

#include "actors/plugins/host.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

simulated_plugins::simulated_plugins(simulator& world) : world_(world) {}

simulated_plugins::~simulated_plugins() = default;

void simulated_plugins::load(const std::string& name, std::function<void(plugin&)> set_up,
                             json::object config) {
  wanted_[name] = {std::move(set_up), std::move(config)};
}

void simulated_plugins::send_to_channel(const std::string& name, channel_request request) const {
  host_->serve_channel(index_of(name), std::move(request));
}

int simulated_plugins::restarts(const std::string& name) const {
  return host_->status(index_of(name)).restarts;
}

void simulated_plugins::connect(edge& outside) {
  std::vector<plugin_source> sources;
  sources.reserve(wanted_.size());
  for (const auto& [name, one] : wanted_) sources.push_back({name, one.set_up, one.config});
  auto await = world_.boundary<gateway_ask<await_turn>>([this](auto asked) { await_run(std::move(asked)); });
  host_ =
      std::make_unique<plugin_host>(plugin_surroundings{world_.gateway(), world_.rules(), world_.metrics(),
                                                        std::move(await), scheduling::deterministic},
                                    std::move(sources));
  update_policy();

  outside.hooks = world_.boundary<hook_request>([this](hook_request request) {
    std::visit([this](auto& call) { call.report = world_.boundary<hook_report>(call.report); }, request);
    host_->serve(std::move(request));
  });
  outside.tools = world_.boundary<tool_request>(
      [this, others = outside.tools](tool_request request) { serve_tool(std::move(request), others); });
  outside.models = world_.boundary<model_request>(
      [this, others = outside.models](model_request request) { serve_model(std::move(request), others); });
}

void simulated_plugins::booted() {
  host_->start();
}

void simulated_plugins::going_down() {
  host_.reset();
  running_.clear();
  awaited_.clear();
}

void simulated_plugins::observe(const gateway_event& event) {
  host_->publish(event);
  if (const auto* end = std::get_if<run_ended>(&event))
    while (auto waiter = awaited_.extract(end->of.run)) {
      if (end->merged_into)
        await_run({{*end->merged_into}, std::move(waiter.mapped())});
      else
        waiter.mapped()(*end);
    }
}

void simulated_plugins::health_changed(const gateway_health& health) {
  host_->health_changed(health);
}

void simulated_plugins::update_policy() {
  world_.configure([this](policy& rules) {
    auto& offered = rules.agents[rules.default_agent].tools;
    auto tools = *offered;
    std::erase_if(tools, [this](const tool_spec& tool) { return tool_names_.contains(tool.name); });
    tool_names_.clear();
    for (const auto& plugin : host_->manifests())
      for (const auto& tool : plugin.tools) {
        tools.push_back(tool.spec);
        tool_names_.insert(tool.spec.name);
      }
    offered = std::make_shared<const std::vector<tool_spec>>(std::move(tools));
    rules.reply_hook = rules.tool_hook = false;
    rules.session_owners.clear();
    host_->add_to(rules);
  });
}

std::size_t simulated_plugins::index_of(const std::string& name) const {
  const auto all = host_->manifests();
  const auto found = std::ranges::find(all, name, &plugin_manifest::name);
  if (found == all.end()) throw std::invalid_argument("no plugin is loaded as " + name);
  return found - all.begin();
}

bool simulated_plugins::prepares(const call_row& call) const {
  const auto rules = world_.rules().get();
  return std::ranges::any_of(*rules->agents.at(agent_of(call.session)).tools,
                             [&](const tool_spec& tool) { return tool.name == call.name && tool.prepares; });
}

void simulated_plugins::serve_tool(tool_request request, const sink<tool_request>& others) {
  using enum tool_operation;
  const auto id = request.call.id;
  if (request.operation == prepare) {
    const auto decided = [request, id, others = prepares(request.call) ? others : nullptr](
                             const std::optional<std::string>& refusal) {
      if (refusal) return request.report(tool_finished{id, *refusal, true});
      if (others) return others(request);
      request.report(tool_prepared{id});
    };
    return host_->guard(request.call, world_.boundary<std::optional<std::string>>(decided));
  }
  if (request.operation != run && request.operation != settle) return others(std::move(request));

  request.report =
      world_.boundary<tool_report>([this, call = request.call, report = request.report](tool_report news) {
        auto* outcome = std::get_if<tool_finished>(&news);
        if (!outcome) return report(std::move(news));
        host_->review(call, std::move(*outcome), report);
      });
  if (!tool_names_.contains(request.call.handler)) return others(std::move(request));
  // As in production, a session's next actor finds the call still under way.
  if (!running_.insert_or_assign(id, request.report).second) return;
  host_->use_tool({request.call, request.claim, request.operation == settle}, [this, id](tool_report news) {
    const auto report = running_.at(id);
    if (!std::holds_alternative<tool_progress>(news)) running_.erase(id);
    report(std::move(news));
  });
}

void simulated_plugins::serve_model(model_request request, const sink<model_request>& others) {
  const auto* call = std::get_if<call_model>(&request);
  const auto name = call ? call->options.model.value_or("") : "";
  const auto provider = name.substr(0, name.find('/'));
  if (std::ranges::none_of(host_->manifests(),
                           [&](const auto& one) { return one.providers.contains(provider); }))
    return others(std::move(request));
  const auto report = world_.boundary<model_report>(call->report);
  host_->ask_model(
      {.of = {call->session, call->run},
       .provider = provider,
       .model = name.substr(name.find('/') + 1),
       .context = call->context,
       .tools = call->tools,
       .thinking = call->options.thinking,
       .progress = [report, id = call->call](const std::string& text) { report(model_text{id, text}); }},
      [report, id = call->call, name](const result<model_answer>& answer) {
        if (!answer) return report(model_failed{id, answer.error().message});
        report(model_finished{id, answer->blocks, answer->usage, name, answer->cut_short});
      });
}

void simulated_plugins::await_run(gateway_ask<await_turn> asked) {
  auto turn = find_turn(world_.stored(), asked.command.run);
  if (turn && turn->merged_into) turn = find_turn(world_.stored(), *turn->merged_into);
  if (!turn || !turn->outcome) {
    awaited_.emplace(turn ? turn->run : asked.command.run, std::move(asked.then));
    return;
  }
  asked.then(run_ended{run_ref{turn->session, turn->run}, *turn->outcome, reply_of(world_.stored(), *turn),
                       turn->usage});
}

} // namespace holdfast
