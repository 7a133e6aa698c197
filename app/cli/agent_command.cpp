// `holdfast agent`: one message and its answer, whatever happens to the gateway in between.
#include <iostream>
#include <thread>

#include "app/cli/conversation.hpp"
#include "app/cli/output.hpp"
#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/workspace/attachments.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration longest_outage = 5min;
constexpr duration resend_pause = 200ms;

json::object request_of(const invocation& call) {
  auto text = call.text("message");
  if (text == "-") text.assign(std::istreambuf_iterator<char>{std::cin}, {});
  auto params = message_params(call, text);
  if (call.has("key")) params["idempotencyKey"] = call.text("key");
  params.insert({{"deliver", call.has("deliver")}, {"timeoutMs", to_json(call.time_span("timeout", 0ms))}});
  auto& attachments = params["attachments"].emplace_array();
  for (const std::filesystem::path file : call.all("attach"))
    attachments.push_back({{"fileName", valid_utf8(file.filename().string())},
                           {"content", to_base64(or_fail(read_file(file, max_attachment_bytes)))}});
  return params;
}

/// Sends the message, which is harmless if the gateway has it, and waits for the second response.
result<json::value> attempt(gateway_client& gateway, const json::object& request) {
  const auto accepted = gateway.call("agent", request);
  if (!accepted) return std::unexpected{accepted.error()};
  for (;;) {
    const auto frame = gateway.next_frame(1h);
    if (!frame) return std::unexpected{frame.error()};
    if (!*frame) continue;
    const auto& payload = value_at(**frame, "payload");
    if (text_at(**frame, "type") == "res")
      return flag_at(**frame, "ok") ? result<json::value>{payload}
                                    : failure(error_code::restarting, text_at(**frame, "error.message"));
    if (text_at(**frame, "event") == "exec.approval.requested" &&
        value_at(payload, "request.runId") == request.at("idempotencyKey"))
      fmt::print(stderr, "Waiting for approval {} (see \"holdfast approvals\"): {}\n", text_at(payload, "id"),
                 printable(text_at(payload, "request.command")));
  }
}

json::value see_through(invocation& call, const json::object& request) {
  auto gateway = or_fail(call.connect());
  for (std::string told;;) {
    auto answer = attempt(*gateway, request);
    if (answer || (gateway->connected() && answer.error().code != error_code::restarting))
      return or_fail(std::move(answer));
    if (const auto& reason = answer.error().message; reason != std::exchange(told, reason))
      fmt::print(stderr, "Waiting, since {}.\n", printable(reason));
    if (gateway->connected())
      std::this_thread::sleep_for(resend_pause);
    else
      gateway = call.reconnect(longest_outage);
  }
}

void send_one_message(invocation& call) {
  const auto answer = see_through(call, request_of(call));
  const bool answered = text_at(answer, "status") == "ok";
  call.show(answer, [&] {
    if (!answered) return;
    for (const auto& part : list_at(answer, "result.payloads")) print_line(text_at(part, "text"));
  });
  if (!answered) throw command_failure(text_at(answer, "summary"));
}

} // namespace

void add_agent_commands(command_list& commands) {
  auto options = conversation_options();
  options.insert(options.begin(),
                 {"message", "TEXT", "What to say; - reads standard input", occurs::once, 'm'});
  options.insert(options.end(),
                 {{"attach", "FILE", "Send this file along", occurs::repeated},
                  {"key", "KEY", "An idempotency key: a repeat prints the first answer and runs nothing"},
                  {"timeout", "DURATION", "End the turn after this long"},
                  {"deliver", "", "Also send the answer to the chat that the owner last wrote from"}});
  commands.push_back({.words = "agent",
                      .summary = "Send one message, and print its answer",
                      .options = std::move(options),
                      .run = send_one_message});
}

} // namespace holdfast
