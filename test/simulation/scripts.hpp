#pragma once

#include <sstream>

#include <gtest/gtest.h>

#include "test/simulation/client.hpp"

namespace holdfast {

/// A script is words: a tool's name calls it, with that name as its mark, and "yield" parks it.
class simulated_scripts : public world_part {
 public:
  explicit simulated_scripts(simulator& world) : world_(world) {
    world.configure([](policy& config) { config.agents[config.default_agent].code_mode = true; });
  }

  void connect(edge& outside) override {
    outside.scripts = world_.boundary<script_request>([this](const script_request& request) {
      std::visit(overloaded{[&](const run_script& order) { begin(order); },
                            [&](const resume_script& order) { go_on(order.script); },
                            [&](const answer_script& answer) { go_on(answer.script); },
                            [&](const end_script& order) { workers_.erase(order.script); }},
                 request);
    });
  }
  void went_down(bool /*with_machine*/) override { workers_.clear(); }
  void check() override { EXPECT_TRUE(workers_.empty()) << "a script outlived its turn"; }

 private:
  struct worker {
    std::istringstream words;
    sink<script_report> report;
  };

  void begin(const run_script& order) {
    EXPECT_TRUE(workers_.emplace(order.script, worker{std::istringstream{order.code}, order.report}).second);
    go_on(order.script);
  }

  void go_on(script_id id) {
    world_.in_process(2ms, [this, id] {
      const auto found = workers_.find(id);
      if (found == workers_.end()) return;
      const auto report = found->second.report;
      std::string word;
      if (!(found->second.words >> word)) {
        workers_.erase(found);
        return report(script_stopped{id, script_status::completed});
      }
      if (word == "yield") return report(script_stopped{id, script_status::waiting});
      report(script_called{id, ++tickets_, word, json::serialize(marked_call(word, word).arguments)});
    });
  }

  simulator& world_;
  std::map<script_id, worker> workers_;
  std::int64_t tickets_{};
};

inline planned_call script_call(const std::string& code, bool restart_safe = false) {
  return {"exec", {{"code", code}, {"restartSafe", restart_safe}}};
}

} // namespace holdfast
