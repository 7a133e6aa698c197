#include "app/channels/inbound_prompt.hpp"

#include "actors/session/commands.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_shown_name_bytes = 64;
constexpr std::size_t max_quote_bytes = 2000;

/// As a JSON string, so that a name cannot pass for the text around it.
std::string quote_display_name(std::string_view name) {
  return json::serialize(json::value(first_bytes(valid_utf8(name), max_shown_name_bytes)));
}

} // namespace

std::string format_inbound_prompt(const inbound_message& message, bool shares_session) {
  auto text = valid_utf8(trim(message.text));
  if (const auto& author = message.forwarded_from) {
    const auto label =
        author->empty() ? "[Forwarded]" : fmt::format("[Forwarded from {}]", quote_display_name(*author));
    text = text.empty() ? label : label + '\n' + text;
  }
  // A command must stay at the start of the text, and alone.
  if (text.starts_with('/')) return text;
  if (shares_session)
    text = fmt::format("{} (id {}): {}", quote_display_name(message.sender_name), message.sender, text);
  if (!message.quoted.empty())
    text += "\n\n[In reply to: " + clip_middle(valid_utf8(message.quoted), max_quote_bytes) + ']';
  return text;
}

std::optional<call_id> parse_approval_id(const inbound_message& message) {
  const auto [command, arguments] = split_first_word(message.text);
  if (message.forwarded_from || lowercase(command) != "/approve") return std::nullopt;
  const auto id = from_json<call_id>(json::value(split_first_word(arguments).first));
  return id ? std::optional{*id} : std::nullopt;
}

} // namespace holdfast
