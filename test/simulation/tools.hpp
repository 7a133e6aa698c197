// A tool of each effect class. Each call names a mark, and the world counts how often that mark took effect.
#pragma once

#include <map>
#include <string>

#include "test/simulation/model.hpp"

namespace holdfast {

/// `look` is replay-safe, `post` keyed, `write` and `exec` checkable, `fire` opaque; `gateway` restarts.
planned_call marked_call(std::string tool, const std::string& mark);
planned_call background_command(const std::string& mark);

class simulated_tools : public world_part {
 public:
  /// Puts its tools and the inner ones in the default agent's policy, with no need for approval.
  explicit simulated_tools(simulator& world);

  void connect(edge& outside) override;
  void went_down(bool with_machine) override;
  bool is_finished() override;
  void check() override;

  std::map<std::string, int> effects;
  duration command_time = 300ms;
  /// Whether a command has ended in a way that left its outcome unknown.
  bool lost_a_command{};

 private:
  /// A shell command, whose runner outlives the gateway but not the machine.
  struct command {
    enum class stage { running, finished, stopped, lost };
    stage now = stage::running;
    bool background{};
  };

  void serve(const tool_request& request);
  void run_in_process(const tool_request& request);
  void start_command(const call_row& call);
  void report_command(call_id id);
  void take_effect(const call_row& call);

  simulator& world_;
  std::map<call_id, command> spool_;
  std::map<call_id, sink<tool_report>> waiting_;
  std::set<call_id> keys_seen_;
};

} // namespace holdfast
