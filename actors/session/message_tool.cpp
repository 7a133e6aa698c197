// The message tool. Its call is the intent to send, and the outbox's verdict makes that a receipt.
#include "actors/session/moves.hpp"
#include "actors/tools/argument_parser.hpp"
#include "actors/tools/inner_tools.hpp"

namespace holdfast {

namespace {

struct message_arguments {
  std::string message;
  std::optional<std::string> channel, target, thread_id, reply_to;
  std::optional<bool> final;
};
BOOST_DESCRIBE_STRUCT(message_arguments, (), (message, channel, target, thread_id, reply_to, final))

chat_route route_of(const message_arguments& wanted, const delivery_claim& claim) {
  const auto home = claim.route.value_or(chat_route{});
  chat_route route{wanted.channel.value_or(home.channel), wanted.target.value_or(home.conversation)};
  const bool same_conversation = route.channel == home.channel && route.conversation == home.conversation;
  route.thread = wanted.thread_id.value_or(same_conversation ? home.thread : "");
  return route;
}

bool is_terminal(const message_arguments& wanted, const delivery_claim& claim) {
  return route_of(wanted, claim) == claim.route &&
         wanted.final.value_or(claim.mode == reply_mode::message_tool);
}

result<done> send_message(session_step& s, open_call& call, const message_arguments& wanted) {
  const auto& turn = *s.state.turn;
  const auto route = route_of(wanted, turn.claim);
  if (!s.config.channels.contains(route.channel) || route.conversation.empty())
    return failure(error_code::invalid, fmt::format("Give a target, and one of the channels: {}.",
                                                    fmt::join(s.config.channels, ", ")));
  if (!turn.claim.owner && route != turn.claim.route)
    return failure(error_code::invalid,
                   "This turn may send only to the conversation and thread that it came from.");
  set_stage(s, call, call_stage::delegated);
  s.note(turn.id, turn_event::tool_started, call.row.name);
  s.hand_off(outbox_for(route), outbound{route, wanted.message, outbound_kind::reply, wanted.reply_to,
                                         turn.session, turn.id, call.row.id});
  return done{};
}

void record_receipt(session_step& s, const call_row& call) {
  auto& turn = *s.state.turn;
  const auto sent = from_json<message_arguments>(call.arguments).value();
  if (route_of(sent, turn.claim) != turn.claim.route) return;
  const bool terminal = is_terminal(sent, turn.claim);
  const auto mirror =
      append_entry(s, {.turn = turn.id,
                       .role = speaker::assistant,
                       .source = provenance::mirror,
                       .receipt = delivery_receipt{call.id, turn.claim.source_message.value_or(""), terminal},
                       .blocks = {text_block{sent.message}}});
  if (!terminal) return;
  turn.reply = mirror->position;
  save_turn(s, turn);
}

std::optional<message_arguments> parse_message_call(const tool_call_block& call) {
  if (call.name != message_tool) return std::nullopt;
  const auto& schema = std::ranges::find(inner_tools(), message_tool, &tool_spec::name)->parameters;
  auto arguments = parse_arguments(schema, call.arguments).and_then(from_json<message_arguments>);
  return arguments ? std::optional{std::move(*arguments)} : std::nullopt;
}

struct finished_send {
  message_arguments arguments;
  bool is_delivered{};
};

/// The begun turn's calls of the message tool that have a result, in the order of the results.
std::vector<finished_send> list_finished_sends(const session_state& state) {
  std::map<std::string_view, message_arguments> arguments_by_id;
  std::vector<finished_send> sends;
  for (const auto& item : state.context) {
    if (item->turn != state.turn->id) continue;
    for (const auto& part : item->blocks) {
      if (const auto* call = std::get_if<tool_call_block>(&part))
        if (auto arguments = parse_message_call(*call)) arguments_by_id[call->id] = std::move(*arguments);
      if (const auto* result = std::get_if<tool_result_block>(&part);
          result && arguments_by_id.contains(result->id))
        sends.push_back({arguments_by_id[result->id], !result->is_error});
    }
  }
  return sends;
}

} // namespace

result<done> delegate_send(session_step& s, open_call& call) {
  return from_json<message_arguments>(call.row.arguments).and_then([&](const auto& wanted) {
    return send_message(s, call, wanted);
  });
}

bool has_channel_authority(const delivery_claim& claim, const policy& config) {
  return claim.source == turn_source::channel && claim.route &&
         config.channels.contains(claim.route->channel);
}

std::optional<std::string> find_reply_text(const tool_call_block& call, const delivery_claim& claim) {
  const auto arguments = parse_message_call(call);
  if (!arguments || route_of(*arguments, claim) != claim.route) return std::nullopt;
  return arguments->message;
}

std::vector<std::string> list_sent_replies(const session_state& state) {
  std::vector<std::string> texts;
  for (auto& send : list_finished_sends(state))
    if (send.is_delivered && route_of(send.arguments, state.turn->claim) == state.turn->claim.route)
      texts.push_back(std::move(send.arguments.message));
  return texts;
}

std::optional<std::string> undelivered_reply(const session_state& state) {
  std::optional<std::string> undelivered;
  for (const auto& send : list_finished_sends(state))
    if (is_terminal(send.arguments, state.turn->claim))
      undelivered = send.is_delivered ? std::nullopt : std::optional{send.arguments.message};
  return undelivered;
}

void decide(session_step& s, const send_settled& send) {
  const auto* call = find_call(s.state, send.call);
  if (!call || call->row.stage != call_stage::delegated) return;
  switch (send.outcome) {
    case send_outcome::delivered:
      record_receipt(s, call->row);
      finish_call(s, send.call, json::serialize(json::object{{"status", "sent"}, {"messageId", send.detail}}),
                  false);
      if (s.state.is_interrupted() && s.state.turn->reply) complete_delivered(s);
      break;
    case send_outcome::failed:
      finish_call(s, send.call, "The message was not sent: " + send.detail, true);
      break;
    case send_outcome::unknown:
      fail_closed(s, "it is unknown whether a message was delivered");
      break;
  }
  advance(s);
}

} // namespace holdfast
