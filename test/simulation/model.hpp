// A strict and careless model: it refuses a request with an unpaired tool call, and repeats a call whose
// result it cannot see.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "test/support/simulator.hpp"

namespace holdfast {

struct planned_call {
  std::string tool;
  json::object arguments;
};

/// What the model does for a message that holds `job_text(name)`. Any other message gets "noted".
struct job_plan {
  /// The calls of each step, before the answer.
  std::vector<std::vector<planned_call>> steps;
  duration thinking = 20ms;
  /// In place of `answer_text(name)`.
  std::optional<std::string> answer;
  /// Written before the calls of the first step.
  std::optional<std::string> interim_text;
};

std::string job_text(const std::string& name);
std::string answer_text(const std::string& name);

class simulated_model : public world_part {
 public:
  explicit simulated_model(simulator& world) : world_(world) {}

  void connect(edge& outside) override;

  std::map<std::string, job_plan> plans;
  /// Requests for an answer, by job.
  std::map<std::string, int> requests;
  /// Told of each valid request for an answer, with its job's name.
  std::function<void(const std::string&, const call_model&)> on_request;

 private:
  void answer(const call_model& request);

  simulator& world_;
};

} // namespace holdfast
