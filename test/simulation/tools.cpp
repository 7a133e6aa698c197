#include "test/simulation/tools.hpp"

#include <gtest/gtest.h>

#include "actors/tools/inner_tools.hpp"

namespace holdfast {

namespace {

std::string mark_of(const call_row& call) {
  return std::string{call.arguments.at("command").as_string()};
}

} // namespace

planned_call marked_call(std::string tool, const std::string& mark) {
  return {std::move(tool), {{"command", mark}, {"action", "restart"}}};
}

planned_call background_command(const std::string& mark) {
  return {"exec", {{"command", mark}, {"background", true}}};
}

simulated_tools::simulated_tools(simulator& world) : world_(world) {
  using enum effect_class;
  auto tools = inner_tools();
  tools.push_back({.name = "look", .effect = replay_safe});
  tools.push_back({.name = "post", .effect = keyed});
  tools.push_back({.name = "write", .effect = checkable, .prepares = true, .ordered = true});
  tools.push_back({.name = "exec", .effect = checkable, .leaves_traces = true});
  tools.push_back({.name = "fire", .effect = opaque});
  tools.push_back({.name = "gateway", .effect = keyed, .ordered = true, .owner_only = true});
  world.configure([&](policy& config) {
    auto& agent = config.agents[config.default_agent];
    agent.tools = std::make_shared<const std::vector<tool_spec>>(tools);
    agent.exec = {exec_security::full, exec_ask::off};
  });
}

void simulated_tools::connect(edge& outside) {
  outside.tools = world_.boundary<tool_request>([this](const tool_request& request) { serve(request); });
}

void simulated_tools::serve(const tool_request& request) {
  const auto id = request.call.id;
  const auto spooled = spool_.find(id);
  switch (request.operation) {
    case tool_operation::prepare:
      return request.report(tool_prepared{id, std::to_string(effects[mark_of(request.call)])});
    case tool_operation::run:
    case tool_operation::settle:
      if (request.call.handler != "exec") return run_in_process(request);
      // Only `settle` looks first, so that a second `run` shows as a second effect.
      if (request.operation == tool_operation::run || spooled == spool_.end()) start_command(request.call);
      if (spool_.at(id).background)
        return request.report(tool_finished{.call = id, .text = "running", .backgrounded = true});
      [[fallthrough]];
    case tool_operation::watch:
      waiting_[id] = request.report;
      return report_command(id);
    case tool_operation::stop:
      if (spooled != spool_.end() && spooled->second.now == command::stage::running)
        spooled->second.now = command::stage::stopped;
      return report_command(id);
    case tool_operation::release:
      spool_.erase(id);
      waiting_.erase(id);
      return request.report(tool_released{id});
  }
}

void simulated_tools::run_in_process(const tool_request& request) {
  const auto& call = request.call;
  if (!waiting_.insert_or_assign(call.id, request.report).second) return;
  world_.in_process(5ms, [this, call, settling = request.operation == tool_operation::settle] {
    if (!waiting_.contains(call.id)) return;
    const bool repeated_key = call.effect == effect_class::keyed && !keys_seen_.insert(call.id).second;
    const bool found_done = settling && call.evidence != std::to_string(effects[mark_of(call)]);
    if (call.effect != effect_class::replay_safe && !repeated_key && !found_done) take_effect(call);
    world_.in_process(5ms, [this, call] {
      tool_finished finished{.call = call.id, .text = "ran"};
      if (call.handler == "gateway") finished.restart_note = mark_of(call);
      if (const auto waiter = waiting_.extract(call.id)) waiter.mapped()(finished);
    });
  });
}

void simulated_tools::start_command(const call_row& call) {
  spool_[call.id] = {.background = call.arguments.as_object().contains("background")};
  take_effect(call);
  world_.after(command_time, [this, id = call.id] {
    const auto spooled = spool_.find(id);
    if (spooled == spool_.end() || spooled->second.now != command::stage::running) return;
    spooled->second.now = command::stage::finished;
    world_.cross_boundary();
    report_command(id);
  });
}

void simulated_tools::report_command(call_id id) {
  const auto spooled = spool_.find(id);
  const auto stage = spooled == spool_.end() ? command::stage::lost : spooled->second.now;
  if (stage == command::stage::running || !world_.is_up()) return;
  const auto waiter = waiting_.extract(id);
  if (!waiter) return;
  if (stage == command::stage::lost) return waiter.mapped()(tool_unknown{id, "its runner is gone"});
  waiter.mapped()(tool_finished{.call = id, .text = "ran", .is_error = stage == command::stage::stopped});
}

void simulated_tools::take_effect(const call_row& call) {
  ++effects[mark_of(call)];
  world_.cross_boundary();
}

void simulated_tools::went_down(bool with_machine) {
  waiting_.clear();
  for (auto& [id, spooled] : spool_) {
    if (!with_machine || spooled.now != command::stage::running) continue;
    spooled.now = command::stage::lost;
    lost_a_command = true;
  }
}

bool simulated_tools::is_finished() {
  return std::ranges::none_of(spool_,
                              [](const auto& item) { return item.second.now == command::stage::running; });
}

void simulated_tools::check() {
  for (const auto& [mark, count] : effects) EXPECT_LE(count, 1) << "the effect " << mark << " was repeated";
  EXPECT_TRUE(spool_.empty()) << "a command's traces were left behind";
}

} // namespace holdfast
