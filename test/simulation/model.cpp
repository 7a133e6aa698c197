#include "test/simulation/model.hpp"

#include <gtest/gtest.h>

namespace holdfast {

namespace {

void expect_paired(const std::vector<shared_entry>& context) {
  std::set<std::string> open;
  std::set<std::string> seen;
  for (const auto& item : context) {
    EXPECT_TRUE(item->role == speaker::tool || open.empty()) << "a tool call has no result";
    for (const auto& part : item->blocks) {
      if (const auto* call = std::get_if<tool_call_block>(&part)) {
        EXPECT_TRUE(seen.insert(call->id).second) << "two tool calls share an id";
        open.insert(call->id);
      }
      if (const auto* result = std::get_if<tool_result_block>(&part))
        EXPECT_EQ(open.erase(result->id), 1U) << "a result has no call";
    }
  }
  EXPECT_TRUE(open.empty()) << "a tool call has no result";
}

struct progress {
  std::string job;
  /// Steps of the job whose calls have all been answered.
  std::size_t steps_done{};
};

progress read_progress(const std::vector<shared_entry>& context) {
  progress seen;
  for (const auto& item : context) {
    const auto text = text_of(item->blocks);
    if (item->source == provenance::input || item->source == provenance::announcement) {
      const bool is_job = text.starts_with("[job ");
      seen = {is_job ? text.substr(5, text.find(']') - 5) : ""};
    }
    if (item->source == provenance::model && std::holds_alternative<tool_call_block>(item->blocks.back()))
      ++seen.steps_done;
  }
  return seen;
}

} // namespace

std::string job_text(const std::string& name) {
  return "[job " + name + "]";
}

std::string answer_text(const std::string& name) {
  return "done-" + name + ".";
}

void simulated_model::connect(edge& outside) {
  // A cancelled call still reports, as a late reply would.
  outside.models = world_.boundary<model_request>([this](const model_request& request) {
    if (const auto* call = std::get_if<call_model>(&request)) answer(*call);
  });
}

void simulated_model::answer(const call_model& request) {
  expect_paired(request.context);
  model_finished finished{
      .call = request.call, .blocks = {text_block{"a summary"}}, .model = "simulated/model"};
  auto thinking = 20ms;
  if (request.purpose == model_purpose::answer) {
    const auto [job, steps_done] = read_progress(request.context);
    const auto& plan = plans[job];
    thinking = plan.thinking;
    ++requests[job];
    if (on_request) on_request(job, request);
    finished.blocks = {text_block{job.empty() ? "noted" : plan.answer.value_or(answer_text(job))}};
    if (steps_done < plan.steps.size()) {
      finished.blocks.clear();
      if (plan.interim_text && steps_done == 0) finished.blocks.emplace_back(text_block{*plan.interim_text});
      // Every call has the same id, as from some local servers.
      for (const auto& call : plan.steps[steps_done])
        finished.blocks.emplace_back(tool_call_block{"call_0", call.tool, json::serialize(call.arguments)});
    }
  }
  world_.in_process(thinking / 2, [this, report = request.report, finished, thinking] {
    report(model_text{finished.call, text_of(finished.blocks).substr(0, 3)});
    world_.in_process(thinking / 2, [this, report, finished] {
      report(finished);
      if (world_.below(8) == 0) report(finished);
    });
  });
}

} // namespace holdfast
