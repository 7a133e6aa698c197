#include "app/cli/conversation.hpp"

#include "app/cli/output.hpp"
#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {

std::vector<command_option> conversation_options() {
  return {{.name = "session", .value = "KEY", .help = "The conversation (default main)", .letter = 's'},
          {"agent", "ID", "The agent, if not the default one"},
          {"model", "MODEL", "Use this model, such as openai/gpt-6.2-sol"},
          {"thinking", "LEVEL", "How hard the model thinks"}};
}

json::object message_params(const invocation& call, std::string_view text) {
  json::object params{{"sessionKey", call.text("session", "main")},
                      {"agentId", call.text("agent")},
                      {"message", valid_utf8(text)},
                      {"idempotencyKey", random_uuid()}};
  for (const auto* option : {"model", "thinking"})
    if (call.has(option)) params.emplace(option, call.text(option));
  return params;
}

std::string message_text(const json::value& message) {
  if (value_at(message, "content").is_string()) return text_at(message, "content");
  std::string text;
  for (const auto& part : list_at(message, "content")) {
    const auto type = text_at(part, "type");
    if (!text.empty()) text += '\n';
    if (type == "toolCall")
      text += fmt::format("[{}]", call_summary(text_at(part, "name"), value_at(part, "arguments")));
    else
      text += type == "attachment" ? fmt::format("[attached: {}]", text_at(part, "fileName"))
                                   : text_at(part, "text");
  }
  return text;
}

std::string call_summary(std::string_view name, const json::value& arguments) {
  auto detail = json::serialize(arguments);
  for (const auto* key : {"action", "url", "path", "command"})
    if (value_at(arguments, key).is_string()) detail = text_at(arguments, key);
  const auto start = first_bytes(std::string_view{detail}.substr(0, detail.find('\n')), 100);
  return fmt::format("{} {}{}", name, start, start.size() < detail.size() ? "..." : "");
}

void print_history(const json::value& history) {
  for (const auto& message : list_at(history, "messages"))
    if (const auto role = text_at(message, "role"); role != "toolResult")
      print_line(fmt::format("{}: {}", role, message_text(message)));
  for (const auto& input : list_at(history, "pendingInputs.items"))
    print_line("user (waiting): " + message_text(value_at(input, "message")));
}

} // namespace holdfast
