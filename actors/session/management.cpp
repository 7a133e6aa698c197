// What an operator does to a session: abort, patch, reset, delete and import.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "messages/erasure.hpp"
#include "persistence/queries/session_views.hpp"

namespace holdfast {

namespace {

void end_wait_for_children(session_step& s) {
  report_abort_of_waiting_subagent(s);
  cancel_children(s);
}

/// Ends the turns and the subagents, and leaves background commands alone.
std::vector<run_id> abort_conversation(session_step& s) {
  std::vector<run_id> aborted;
  if (s.state.turn) {
    aborted.push_back(s.state.turn->run);
    abort_begun_turn(s);
  }
  while (!s.state.queue.empty()) {
    auto& next = s.state.queue.front().row;
    if (next.claim.source == turn_source::task) {
      tell_without_waking(s, 0);
    } else {
      aborted.push_back(next.run);
      withdraw_queued(s, 0);
    }
  }
  end_wait_for_children(s);
  return aborted;
}

} // namespace

void abort_begun_turn(session_step& s) {
  auto& live = s.state.live;
  auto partial = live.streamed.substr(0, live.shown);
  cut_off(s, "The user aborted the turn.");
  row_of(s).aborted_last_run = true;
  end_turn(s, {turn_outcome::aborted, partial.empty() ? nullptr
                                                      : append_text(s, s.state.turn->id, speaker::assistant,
                                                                    provenance::model, std::move(partial))});
}

void withdraw_queued(session_step& s, std::size_t index) {
  auto waiting = dequeue(s, index);
  // The history keeps the words, but the model never acts on them.
  if (!waiting.blocks->empty())
    append_entry(s, {.turn = waiting.row.id,
                     .role = waiting.row.kind == turn_kind::message ? speaker::user : speaker::system,
                     .source = provenance::command,
                     .blocks = *waiting.blocks});
  close_turn(s, waiting.row, {.outcome = turn_outcome::aborted});
}

std::vector<run_id> abort_everything(session_step& s) {
  auto aborted = abort_conversation(s);
  cancel_commands(s);
  return aborted;
}

void begin_new_transcript(session_step& s) {
  // A build or a download is worth having whatever is talked about next.
  abort_conversation(s);
  auto& row = row_of(s);
  if (s.state.next_position > 1) {
    s.write(put(archive_row{row.key, row.transcript, s.now}));
    s.state.archives.push_back(row.transcript);
    row.transcript = s.new_id<transcript_id>();
  }
  row.context_from = 0;
  row.summary.reset();
  row.usage.reset();
  row.aborted_last_run = false;
  s.state.context.clear();
  s.state.next_position = 1;
  s.state.last_reply = nullptr;
  save_session(s);
  s.publish(session_changed{row.key, session_change::reset});
}

result<std::vector<run_id>> decide(session_step& s, const abort_runs& abort) {
  std::vector<run_id> aborted;
  const auto waiting =
      std::ranges::find(s.state.queue, abort.run, [](const queued_turn& next) { return next.row.run; });
  if (!abort.run) {
    aborted = abort_everything(s);
  } else if (s.state.turn && s.state.turn->run == abort.run) {
    aborted = {*abort.run};
    abort_begun_turn(s);
    end_wait_for_children(s);
    cancel_commands(s, abort.run);
  } else if (waiting != s.state.queue.end()) {
    aborted = {*abort.run};
    withdraw_queued(s, waiting - s.state.queue.begin());
  }
  advance(s);
  return aborted;
}

result<session_row> decide(session_step& s, const patch_session& patch) {
  auto& row = row_of(s);
  if (patch.label) row.label = patch.label->empty() ? std::nullopt : patch.label;
  override_options(row.options, patch.options);
  if (patch.verbose_level) s.write(put(verbosity_row{row.key, *patch.verbose_level}));
  save_session(s);
  s.publish(session_changed{row.key, session_change::patched});
  return row;
}

result<session_row> decide(session_step& s, reset_session) {
  begin_new_transcript(s);
  return *s.state.row;
}

result<bool> decide(session_step& s, delete_session) {
  if (!s.state.row) return false;
  abort_everything(s);
  const auto key = s.state.key;
  s.write(put(erasure_row{s.new_id<erasure_id>(), key, s.now,
                          s.handed_off ? erasure_cause::expiry : erasure_cause::request}));
  s.write(erase<verbosity_row>(key));
  s.write(erase<entry>(s.state.row->transcript));
  for (const auto transcript : s.state.archives) s.write(erase<entry>(transcript));
  s.write(erase<archive_row>(key));
  s.write(erase<session_row>(key));
  s.state = {.key = key, .releasing = std::move(s.state.releasing), .grants = std::move(s.state.grants)};
  s.publish(session_changed{key, session_change::deleted});
  return true;
}

result<bool> decide(session_step& s, const import_session& imported) {
  if (s.state.row) return false;
  auto& row = row_of(s);
  row.label = imported.label;
  for (const auto& item : imported.entries) {
    if (item.source == provenance::summary) {
      // It stands in for all that came before it.
      row.summary = s.state.next_position;
      row.context_from = s.state.next_position;
      s.state.context.clear();
    }
    row.updated_at = append_entry(s, item)->at;
  }
  s.write(put(row));
  s.publish(session_changed{row.key, session_change::patched});
  return true;
}

} // namespace holdfast
