// The moves that the session's rules are made of. Each keeps the state and the step's writes in agreement.
#pragma once

#include "actors/session/rules.hpp"
#include "messages/outbound.hpp"

namespace holdfast {

// -- state.cpp

/// Creates the session's row, unsaved, if there is none.
session_row& row_of(session_step& s);
void save_session(session_step& s);
/// Stamps the turn with this actor's lease and the time.
void save_turn(session_step& s, turn_row& turn);
/// Gives the entry its place, and returns it.
shared_entry append_entry(session_step& s, entry next);
shared_entry append_text(session_step& s, turn_id turn, speaker role, provenance source, std::string text);
/// Null if the agent has been removed from the config.
const agent_policy* agent_policy_of(const session_step& s);
/// The turn's options over the session's.
turn_options options_of(const session_state& state, const turn_row& turn);
void override_options(turn_options& base, const turn_options& with);
queue_mode queue_mode_of(const session_step& s, const turn_row& turn);
bool calls_tools(const entry& item);
void add_usage(std::optional<token_usage>& total, const std::optional<token_usage>& more);
run_ref ref_of(const turn_row& turn);

// -- turn.cpp

/// Does all that can be done now. Every rule ends with it.
void advance(session_step& s);
/// Begins a turn that is not in the queue. Nothing else has begun, and the step has a permit.
void begin_turn(session_step& s, turn_row turn, const std::vector<block>& blocks);
/// Makes the begun turn run, after a beginning or an interruption.
void start_running(session_step& s, bool resumed);
/// Lets the messages that wait to steer the running turn join it.
void take_steering(session_step& s);
queued_turn dequeue(session_step& s, std::size_t index);
void append_input(session_step& s, const turn_row& turn, const std::vector<block>& blocks);

// -- ending.cpp

/// How a turn ends. `reply` is its answer or notice, which is already in the transcript.
struct ending {
  turn_outcome outcome{};
  shared_entry reply;
  /// How the reply goes to the claim's route. Empty if it does not.
  std::optional<outbound_kind> delivery;
  std::optional<run_id> merged_into;
};
/// Makes any turn a tombstone, delivers its reply and tells whoever waits.
void close_turn(session_step& s, turn_row& turn, const ending& end);
/// Ends the begun turn, whose calls all have results.
void end_turn(session_step& s, const ending& end);
/// Stops the call if it runs, and gives it a result that says `why`.
void abandon_call(session_step& s, open_call& call, std::string_view why);
/// Stops the begun turn's model call and tools, and gives each open call a result that says `why`.
void cut_off(session_step& s, std::string_view why);
/// Cuts the begun turn off and ends it with a notice.
void fail_turn(session_step& s, turn_outcome outcome, std::string notice);
void deliver(session_step& s, const turn_row& turn, std::string text, outbound_kind kind);

// -- model_calls.cpp

void call_the_model(session_step& s);

// -- answers.cpp

/// Whether the begun turn may end with no further text.
bool accepts_empty_answer(const session_state& state);
/// Sends the text that precedes a step's calls to the chat, if a person waits there. `step` is not stored
/// yet.
void deliver_interim_text(session_step& s, const entry& step);
/// `final_text`, after the interim texts of the turn that were not delivered one by one.
std::string prepend_interim_texts(const session_state& state, const turn_row& turn,
                                  const std::string& final_text);
/// Ends the begun turn with the model's last answer, which has no calls.
void complete_with_answer(session_step& s, entry answer, bool is_truncated);

// -- compaction.cpp

/// Asks for a summary if the context needs one, or if `forced` and anything can be summarized.
bool begin_compaction(session_step& s, bool forced);
void finish_compaction(session_step& s, std::size_t replaced, const std::string& summary);
/// The context, cut down for this request only if it would not fit.
std::vector<shared_entry> fitted_context(session_step& s);

// -- tool_calls.cpp

/// The tools that the begun turn may use.
tool_list allowed_tools(const session_step& s);
/// What the model is offered: the allowed tools, or Code Mode's controls.
tool_list tools_for(const session_step& s);
/// Null unless the begun turn may use it.
const tool_spec* find_tool(const session_step& s, std::string_view name);
open_call* find_call(session_state& state, call_id id);
/// Where a call comes from, if a script makes it.
struct nesting {
  call_id control;
  std::int64_t ticket{};
};
/// Records the intent, or at once the error that stands in for a result.
void intend_call(session_step& s, const tool_call_block& call, std::optional<nesting> from = std::nullopt);
/// Starts or settles every call whose time has come.
void run_calls(session_step& s);
void set_stage(session_step& s, open_call& call, call_stage stage);
/// Gives the result to the transcript, or to the script that asked, and closes the call.
void finish_call(session_step& s, call_id id, std::string text, bool is_error,
                 const std::vector<attachment_block>& attachments = {});
void release_traces(session_step& s, const call_row& call);

// -- code_mode.cpp

bool in_code_mode(const session_step& s);
/// Starts an `exec` or a `wait`, or refuses it.
void start_control(session_step& s, open_call& control);
/// These three are about the script that runs.
bool script_may_use(session_step& s, const tool_spec& tool);
void record_script_effect(session_step& s, const call_row& call);
void answer_nested_call(session_step& s, std::int64_t ticket, std::string text, bool is_error);
/// Gives the control its result, if its script has stopped and no nested call is open.
void close_control(session_step& s);
/// Leaves it to the caller to save the turn.
void end_scripts(session_step& s);
/// Why the loss of its scripts makes the interrupted turn unsafe to continue, if it does.
std::optional<std::string> script_hazard(const session_step& s);
/// Makes the interrupted turn, which has no such hazard, fit to go on from its transcript. Of its nested
/// calls, only the approvals are left.
void rebuild_without_scripts(session_step& s);
/// Fails the control whose script was cut off while it waited for this call's approval.
void refuse_lost_script(session_step& s, const call_row& denied);

// -- approvals.cpp

/// Whether the call may start now. If not, it has been refused or waits for approval.
bool authorize_call(session_step& s, open_call& call);
result<done> settle_approval(session_step& s, const resolve_approval& decision);
/// For a turn that resumes. Its nested calls have no script any more, and have all been approved.
void keep_approvals_of_lost_scripts(session_step& s);
void withdraw_approval(session_step& s, const call_row& call, std::string by);
/// Whether an approval has run out, in which case the turn has failed closed.
bool expire_approvals(session_step& s);

// -- inner_calls.cpp

/// Carries out a call that is only a hand-off. False if it is for the tool host.
bool run_inner_call(session_step& s, open_call& call);

// -- tasks.cpp

/// Returns the call's result.
result<std::string> spawn_subagent(session_step& s, const call_row& call);
/// Makes a backgrounded command a task.
void adopt_command(session_step& s, const call_row& call);
/// False if the session that began the task has been deleted, even if its key is in use again.
bool is_own_task(const session_state& state, task_id id);
/// The task has ended. Returns whether it was one of the row's children, which the caller then saves.
bool forget_task(session_state& state, task_id id);
void cancel_children(session_step& s);
/// Those that one run left in the background, or else all.
void cancel_commands(session_step& s, const std::optional<run_id>& begun_by = std::nullopt);
/// Puts the queued news of a task in the transcript, with no turn of the model's.
void tell_without_waking(session_step& s, std::size_t index);
address task_of_subagent(const session_key& key);
/// Between its turns, a subagent has no turn whose end would tell its parent.
void report_abort_of_waiting_subagent(session_step& s);

// -- message_tool.cpp

/// Hands the call's message to its outbox.
result<done> delegate_send(session_step& s, open_call& call);
/// Whether the claim proves, from the store alone, the right to act on a chat's messages.
bool has_channel_authority(const delivery_claim& claim, const policy& config);
/// The text that the call sends to the claim's own conversation, if it is such a call.
std::optional<std::string> find_reply_text(const tool_call_block& call, const delivery_claim& claim);
/// The texts that the message tool delivered to the begun turn's own conversation.
std::vector<std::string> list_sent_replies(const session_state& state);
/// The text of a reply that the message tool failed to deliver in the begun turn.
std::optional<std::string> undelivered_reply(const session_state& state);

// -- restarts.cpp

/// Queues the sentinel and asks for the restart. With a `prompt`, a turn runs on it after the boot.
void leave_sentinel(session_step& s, const turn_row& asking, std::optional<std::string> prompt);
/// Ends the begun turn, which has asked for a restart.
void end_for_restart(session_step& s);
void request_restart(session_step& s, const queued_turn& sentinel);

// -- recovery.cpp

bool wants_to_resume(const session_state& state);
void resume(session_step& s);
/// Marks the running turn for recovery, since the gateway is about to stop.
void mark_for_shutdown(session_step& s);
/// Ends the begun turn with the resend notice. `reason` is a clause without a capital or a full stop.
void fail_closed(session_step& s, const std::string& reason);
/// Ends the begun turn, whose reply is known to have arrived.
void complete_delivered(session_step& s);
std::string restart_note(const session_state& state);

// -- restored_work.cpp

/// Ends every turn that came with a restored copy, each with the notice.
void fail_restored_turns(session_step& s);
/// Whether a message that is being admitted only carries on what a restored copy had begun.
bool continues_restored_work(const session_step& s, const submit& message, const turn_row& turn);
/// For a turn that has not begun, and is not in the queue.
void fail_restored_turn(session_step& s, turn_row& turn, const std::vector<block>& blocks);

// -- commands.cpp

bool is_instant_command(const delivery_claim& claim, const std::vector<block>& blocks);
/// Runs and closes the turn if it is a slash command. Otherwise it may rewrite the turn and its blocks.
bool run_command(session_step& s, turn_row& turn, std::vector<block>& blocks);

// -- management.cpp

std::vector<run_id> abort_everything(session_step& s);
void abort_begun_turn(session_step& s);
void withdraw_queued(session_step& s, std::size_t index);
void begin_new_transcript(session_step& s);

} // namespace holdfast
