// Slash commands. One runs and ends in the transaction that admits it, so recovery never meets one.
#include "actors/session/commands.hpp"

#include <algorithm>

#include "actors/session/models.hpp"
#include "actors/session/moves.hpp"
#include "messages/text.hpp"
#include "messages/thinking.hpp"

namespace holdfast {

namespace {

struct invocation {
  session_step& s;
  const turn_row& turn;
  std::string_view argument;
};

struct slash_command {
  slash_command_help help;
  /// Returns the reply. Null for a command that becomes a turn.
  std::string (*run)(const invocation&);
};

std::string start_afresh(const invocation& call) {
  begin_new_transcript(call.s);
  return call.s.state.commands.empty()
             ? "Started a new conversation."
             : "Started a new conversation. Background commands are still running; /stop ends them.";
}

std::string stop(const invocation& call) {
  const bool had_tasks = !row_of(call.s).children.empty() || !call.s.state.commands.empty();
  return abort_everything(call.s).empty() && !had_tasks ? "Nothing is running." : "Stopped.";
}

std::string model_in_use(const invocation& call) {
  const auto* agent = agent_policy_of(call.s);
  return row_of(call.s).options.model.value_or(agent ? agent->model : "none");
}

std::string status(const invocation& call) {
  const auto& state = call.s.state;
  const auto usage = row_of(call.s).usage.value_or(token_usage{});
  const auto doing = activity_of(state, call.s.phase).doing;
  return fmt::format("Session: {}\n\nModel: {}\n\nNow: {}; {} waiting; {} subagents\n\nTokens: {} in, {} out",
                     state.key, model_in_use(call), doing.empty() ? "idle" : doing, state.queue.size(),
                     state.row->children.size(), usage.input, usage.output);
}

std::string last(const invocation& call) {
  const auto& reply = call.s.state.last_reply;
  return reply ? text_of(reply->blocks) : "There is no reply to send again.";
}

std::string approve(const invocation& call) {
  const auto [id, word] = split_first_word(call.argument);
  const auto approval = from_json<call_id>(json::value(id));
  const auto decision = enum_named<approval_decision>(word.empty() ? "allow-once" : lowercase(word));
  if (!approval || !decision) return "Use: /approve ID allow-once|allow-always|deny";
  const resolve_approval verdict{*approval, *decision, call.turn.claim.requester.value_or("the owner")};
  if (const auto outcome = settle_approval(call.s, verdict); !outcome)
    return fmt::format("In this conversation {}.", outcome.error().message);
  return *decision == approval_decision::deny ? "Denied." : "Approved.";
}

std::string restart(const invocation& call) {
  leave_sentinel(call.s, call.turn, std::nullopt);
  return "Restarting the gateway.";
}

void set_options(const invocation& call, const turn_options& options) {
  override_options(row_of(call.s).options, options);
  save_session(call.s);
  call.s.publish(session_changed{call.s.state.key, session_change::patched});
}

std::string model(const invocation& call) {
  const std::string wanted{call.argument == "default" ? "" : call.argument};
  if (!wanted.empty() && !wanted.contains('/')) return "Use: /model PROVIDER/ID, or /model default";
  if (!wanted.empty() && !window_of(call.s.config, wanted))
    return fmt::format("No configured provider has the model {}. Model: {}", wanted, model_in_use(call));
  if (!call.argument.empty()) set_options(call, {.model = wanted});
  return "Model: " + model_in_use(call);
}

std::string think(const invocation& call) {
  const auto wanted = lowercase(call.argument);
  if (const auto level = parse_thinking_level(wanted); !level && !wanted.empty() && wanted != "default")
    return "The thinking level " + level.error().message + "; /think default clears it.";
  if (!wanted.empty()) set_options(call, {.thinking = wanted == "default" ? "" : wanted});
  return "Thinking: " + row_of(call.s).options.thinking.value_or("default");
}

std::string queue(const invocation& call) {
  const auto wanted = enum_named<queue_mode>(lowercase(call.argument));
  if (!wanted && !call.argument.empty()) return "Use: /queue followup|steer|collect|interrupt";
  if (wanted) set_options(call, {.queue = wanted});
  return fmt::format("Queue mode: {}", name_of(row_of(call.s).options.queue.value_or(call.s.config.queue)));
}

std::string help(const invocation& /*call*/) {
  std::string text;
  for (const auto& command : slash_commands())
    text += fmt::format("- `/{}{}{}`: {}\n", command.name, command.arguments.empty() ? "" : " ",
                        command.arguments, command.description);
  return text;
}

constexpr slash_command commands[] = {
    {{"new", "[MESSAGE]", "Start a new conversation; the old one stays stored"}, start_afresh},
    {{"reset", "[MESSAGE]", "The same as /new"}, start_afresh},
    {{"stop", "", "Abort what is running or waiting, in the background too"}, stop},
    {{"status", "", "Show the model, the work under way and the tokens used"}, status},
    {{"last", "", "Send the last reply again"}, last},
    {{"compact", "", "Summarize the conversation to free its context"}, nullptr},
    {{"queue", "[MODE]", "Show or set what a message does while a turn runs"}, queue},
    {{"think", "[LEVEL]", "Show or set the thinking level"}, think},
    {{"model", "[PROVIDER/ID]", "Show or set the model", true}, model},
    {{"approve", "ID DECISION", "Answer an approval: allow-once, allow-always or deny", true}, approve},
    {{"restart", "", "Restart the gateway", true}, restart},
    {{"help", "", "List the commands"}, help},
};

/// Only people give commands: the text of a schedule, a plugin or another session is never one.
const slash_command* find_command(const delivery_claim& claim, const std::vector<block>& blocks) {
  const auto* text = blocks.empty() ? nullptr : std::get_if<text_block>(&blocks.front());
  if (!text || (claim.source != turn_source::client && claim.source != turn_source::channel)) return nullptr;
  const auto word = split_first_word(text->text).first;
  if (!word.starts_with('/')) return nullptr;
  const auto* found = std::ranges::find(commands, lowercase(word.substr(1)),
                                        [](const auto& command) { return command.help.name; });
  return found == std::end(commands) ? nullptr : found;
}

} // namespace

std::pair<std::string_view, std::string_view> split_first_word(std::string_view text) {
  text = trim(text);
  const auto end = std::min(text.find_first_of(" \t\r\n"), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

std::vector<slash_command_help> slash_commands() {
  std::vector<slash_command_help> list;
  for (const auto& command : commands) list.push_back(command.help);
  return list;
}

bool is_instant_command(const delivery_claim& claim, const std::vector<block>& blocks) {
  const auto* command = find_command(claim, blocks);
  return command && command->run;
}

bool run_command(session_step& s, turn_row& turn, std::vector<block>& blocks) {
  const auto* command = find_command(turn.claim, blocks);
  if (!command) return false;
  if (!command->run) {
    turn.kind = turn_kind::compaction;
    return false;
  }
  auto& text = std::get<text_block>(blocks.front()).text;
  const std::string argument{split_first_word(text).second};
  auto answer = command->help.owner_only && !turn.claim.owner ? "Only the owner can use this command."
                                                              : command->run({s, turn, argument});
  if (command->run == start_afresh && !argument.empty()) {
    text = argument;
    return false;
  }
  append_entry(s, {.turn = turn.id, .role = speaker::user, .source = provenance::command, .blocks = blocks});
  close_turn(s, turn,
             {turn_outcome::answered,
              append_text(s, turn.id, speaker::assistant, provenance::command, std::move(answer)),
              outbound_kind::status});
  return true;
}

} // namespace holdfast
