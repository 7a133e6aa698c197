#include "actors/task/rules.hpp"

#include "actors/task/address.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

BOOST_DEFINE_ENUM_CLASS(task_event, task_started, task_cancel_requested, task_owner_missing, task_ended)

constexpr std::size_t max_stored_output = 256 * 1024;
constexpr std::size_t max_announced_output = 16 * 1024;

bool is_running(const task_state& state) {
  return state.row && state.row->status == task_status::running;
}

bool is_command(const task_state& state) {
  return state.row && state.row->runtime == task_runtime::cli;
}

void save(task_step& s) {
  s.write(put(*s.state.row));
  s.publish(task_changed{*s.state.row});
}

void tell_tool_host(task_step& s, tool_operation operation) {
  const auto& task = *s.state.row;
  s.act({.operation = operation,
         .call = {.id = {task.id.value}, .session = task.session, .name = "exec", .handler = "exec"}});
}

void check_command(task_step& s) {
  tell_tool_host(s, tool_operation::watch);
  if (s.state.row->cancel_requested) tell_tool_host(s, tool_operation::stop);
  s.state.check_at = s.steady_now + task_check_interval;
}

submit announcement_of(const task_row& task, turn_kind kind) {
  auto claim = task.claim;
  claim.source = turn_source::task;
  claim.mode.reset();
  // A subagent's own parent still waits for its last word. A schedule has had its answer.
  if (kind_of(task.session) != session_kind::subagent) claim.report_to.reset();
  auto text =
      fmt::format("{} {} ({}) ended: {}.\n\n{}", task.child ? "Subagent" : "Background command", task.id,
                  task.title, name_of(task.status), clip_middle(task.output, max_announced_output));
  return {.run = {fmt::format("task:{}:ended", task.id)},
          .blocks = {text_block{std::move(text)}},
          .claim = std::move(claim),
          .kind = kind,
          .ended_task = task.id};
}

/// The end and the news of it commit together, so the session is told exactly once.
void end(task_step& s, task_status status, const std::string& output,
         turn_kind news = turn_kind::announcement) {
  auto& task = *s.state.row;
  task.status = status;
  task.ended_at = s.now;
  task.output = clip_middle(output, max_stored_output);
  task.releasing = is_command(s.state);
  s.state.check_at.reset();
  s.state.lost_at.reset();
  save(s);
  s.note(task.id, task_event::task_ended, std::string{name_of(status)});
  s.hand_off({actor_kind::session, task.session.value}, announcement_of(task, news));
  if (task.releasing) tell_tool_host(s, tool_operation::release);
  if (task.child && task.delete_child) s.hand_off({actor_kind::session, task.child->value}, delete_session{});
}

/// It came with a restored copy, so it may have run and ended since.
void end_as_restored(task_step& s) {
  const auto& task = *s.state.row;
  const std::string reason = "it was unfinished in a backup that the gateway has been restored from";
  s.note_recovery(task.id, {"tasks", recovery_action::lost, task.session, task.run,
                            age(s.restore.copied_at, s.now), reason});
  end(s, task_status::lost, "Its outcome is unknown, and it was not run again: " + reason);
}

task_status status_for(turn_outcome outcome) {
  switch (outcome) {
    case turn_outcome::answered:
    case turn_outcome::silent:
    case turn_outcome::merged:
      return task_status::succeeded;
    case turn_outcome::aborted:
      return task_status::cancelled;
    case turn_outcome::timed_out:
      return task_status::timed_out;
    case turn_outcome::failed:
    case turn_outcome::failed_closed:
      break;
  }
  return task_status::failed;
}

task_status status_for(const tool_finished& command, bool cancel_requested) {
  if (command.timed_out) return task_status::timed_out;
  if (!command.is_error) return task_status::succeeded;
  return cancel_requested ? task_status::cancelled : task_status::failed;
}

} // namespace

void decide(task_step& s, restored) {
  // A subagent needs nothing here: its own session recovers it, and hands over its end.
  if (!is_command(s.state)) return;
  if (is_running(s.state) && s.restore.brought(s.state.row->id)) return end_as_restored(s);
  if (is_running(s.state)) check_command(s);
  if (s.state.row->releasing) tell_tool_host(s, tool_operation::release);
}

void decide(task_step& s, ticked) {
  if (s.state.check_at && *s.state.check_at <= s.steady_now) check_command(s);
}

void decide(task_step& s, const start_task& start) {
  if (s.state.row) return;
  const auto& task = s.state.row.emplace(start.task);
  save(s);
  s.note(task.id, task_event::task_started, std::string{name_of(task.runtime)});
  if (s.restore.brought(task.id)) return end_as_restored(s);
  if (is_command(s.state)) return check_command(s);
  // Not the owner: a child can do no more than its parent. The route is only for its requests for approval.
  s.hand_off({actor_kind::session, task.child->value},
             submit{.run = task.run,
                    .blocks = {text_block{start.prompt}},
                    .claim = delivery_claim{.source = turn_source::session,
                                            .route = task.claim.route,
                                            .report_to = address_of(task.id)},
                    .options = start.options,
                    .spawned_by = lineage{task.session, start.depth, task.title}});
}

result<bool> decide(task_step& s, cancel_task) {
  if (!s.state.row) return failure(error_code::not_found, "there is no such task");
  if (!is_running(s.state)) return false;
  auto& task = *s.state.row;
  task.cancel_requested = true;
  s.note(task.id, task_event::task_cancel_requested);
  // A hand-off comes from its own session, which was aborted: that is told, but not woken.
  const auto news = s.handed_off ? turn_kind::note : turn_kind::announcement;
  if (!is_command(s.state)) {
    s.hand_off({actor_kind::session, task.child->value}, abort_runs{});
    end(s, task_status::cancelled, "", news);
  } else if (s.handed_off) {
    // Nobody waits for its output, and releasing it also stops it.
    end(s, task_status::cancelled, "It was stopped, and may have taken effect, wholly or in part.", news);
  } else {
    save(s);
    check_command(s);
  }
  return true;
}

void decide(task_step& s, const turn_ended& child) {
  if (is_running(s.state)) end(s, status_for(child.outcome), child.text);
}

void decide(task_step& s, const tool_finished& command) {
  if (is_running(s.state)) end(s, status_for(command, s.state.row->cancel_requested), command.text);
}

void decide(task_step& s, const tool_unknown& command) {
  if (!is_running(s.state)) return;
  auto& task = *s.state.row;
  if (task.cancel_requested) return end(s, task_status::cancelled, command.reason);
  if (!task.missing_since) {
    task.missing_since = s.now;
    save(s);
    s.note(task.id, task_event::task_owner_missing, command.reason);
  }
  const auto missing_for = age(*task.missing_since, s.now);
  if (!s.state.lost_at)
    s.state.lost_at = s.steady_now + (lost_task_grace - std::min(missing_for, lost_task_grace));
  if (s.steady_now < *s.state.lost_at) {
    s.state.check_at = std::min(*s.state.lost_at, s.steady_now + task_check_interval);
    return;
  }
  s.note_recovery(task.id,
                  {"tasks", recovery_action::lost, task.session, task.run, missing_for, command.reason});
  end(s, task_status::lost, "Its outcome is unknown, and it was not run again: " + command.reason);
}

void decide(task_step& s, const tool_released&) {
  if (!s.state.row || !std::exchange(s.state.row->releasing, false)) return;
  s.write(put(*s.state.row));
}

activity activity_of(const task_state& state, gateway_phase phase) {
  if (!is_running(state))
    return {.doing = state.row && state.row->releasing ? "cleaning up after a command" : ""};
  // The child's own turn holds the drain.
  if (!is_command(state)) return {.doing = "a subagent"};
  const bool worth_waiting = !state.row->missing_since && !state.row->asked_for_restart;
  return {.doing = "a background command",
          .holds_drain = worth_waiting && phase < gateway_phase::halting,
          .wake_at = state.check_at};
}

} // namespace holdfast
