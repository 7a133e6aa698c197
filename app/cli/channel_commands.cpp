#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

using table_rows = std::vector<std::vector<std::string>>;

constexpr std::size_t preview_bytes = 40;

std::string preview_at(const json::value& from, std::string_view key) {
  return std::string{first_bytes(text_at(from, key), preview_bytes)};
}

/// Those of the options and arguments that were given.
json::object params_from(const invocation& call, std::initializer_list<std::string_view> names) {
  json::object params;
  for (const auto name : names)
    if (call.has(name)) params[name] = call.text(name);
  return params;
}

void show_channels(invocation& call) {
  const auto status = call.request("channels.status", params_from(call, {"channel"}));
  call.show(status, [&] {
    table_rows channels;
    for (const auto& entry : status.at("channels").as_object()) {
      const auto& view = entry.value();
      channels.push_back({entry.key(), text_at(view, "state"), time_at(view, "lastPollAt", "never"),
                          time_at(view, "lastOutboundAt", "never"), text_at(view, "lastError")});
    }
    print_table({"CHANNEL", "STATE", "LAST GOOD POLL", "LAST SEND", "PROBLEM"}, channels,
                "No channel is configured.");
    table_rows parked;
    for (const auto& row : list_at(status, "parked"))
      parked.push_back({time_at(row, "parkedAt"), text_at(row, "channel"), text_at(row, "sender"),
                        text_at(row, "reason"), preview_at(row, "text")});
    if (parked.empty()) return;
    print_line("\nParked messages:");
    print_table({"WHEN", "CHANNEL", "SENDER", "REASON", "TEXT"}, parked);
  });
}

void show_pairings(invocation& call) {
  const auto found = call.request("pairing.list", params_from(call, {"channel"}));
  call.show(found, [&] {
    table_rows rows;
    for (const auto* group : {"requests", "paired"}) {
      for (const auto& row : list_at(found, group)) {
        const auto code = text_at(row, "code");
        rows.push_back({text_at(row, "channel"), text_at(row, "sender"), text_at(row, "senderName"),
                        !code.empty()           ? "waiting"
                        : flag_at(row, "owner") ? "owner"
                                                : "paired",
                        code, time_at(row, "requestedAt")});
      }
    }
    print_table({"CHANNEL", "SENDER", "NAME", "STATE", "CODE", "ASKED"}, rows,
                "Nobody has asked to be paired.");
  });
}

void approve_pairing(invocation& call) {
  // The code alone is enough, and then it is the first argument.
  auto params = call.has("code") ? params_from(call, {"channel", "code"})
                                 : json::object{{"code", call.text("channel")}};
  params["notify"] = call.has("notify");
  const auto row = call.request("pairing.approve", std::move(params));
  call.show(row, [&] {
    print_line(fmt::format(
        "Paired {} sender {}{}.", text_at(row, "channel"), text_at(row, "sender"),
        flag_at(row, "owner") ? " as the owner, who can approve commands and restart the gateway" : ""));
  });
}

void show_outbox(invocation& call) {
  auto params = params_from(call, {"channel", "stage"});
  if (call.has("limit")) params["limit"] = call.number("limit", 0);
  const auto page = call.request("outbox.list", std::move(params));
  call.show(page, [&] {
    table_rows rows;
    for (const auto& row : list_at(page, "deliveries")) {
      const auto& chunks = list_at(row, "chunks");
      rows.push_back(
          {text_at(row, "id"), text_at(row, "stage"), text_at(row, "channel"), text_at(row, "conversation"),
           chunks.empty()
               ? "-"
               : fmt::format("{}/{}", std::ranges::count(chunks, json::value("sent")), chunks.size()),
           time_at(row, "acceptedAt"), preview_at(row, "preview"), text_at(row, "reason")});
    }
    print_table({"ID", "STAGE", "CHANNEL", "CHAT", "SENT", "QUEUED", "TEXT", "REASON"}, rows,
                "The outbox is empty.");
    if (const auto total = number_at(page, "total"); total > std::ssize(rows))
      print_line(fmt::format("The oldest {} of {}.", rows.size(), total));
  });
}

/// A command that passes its arguments to the method of the same name, and then says `confirmation`.
command forwarding(const std::string& words, std::string summary,
                   const std::vector<command_argument>& arguments, std::string confirmation) {
  auto method = words;
  std::ranges::replace(method, ' ', '.');
  return {.words = words,
          .summary = std::move(summary),
          .arguments = arguments,
          .run = [method, arguments, confirmation = std::move(confirmation)](invocation& call) {
            json::object params;
            for (const auto& argument : arguments) params[argument.name] = call.text(argument.name);
            call.show(call.request(method, std::move(params)), [&] { print_line(confirmation); });
          }};
}

} // namespace

void add_channel_commands(command_list& commands) {
  const command_argument channel{"channel", "Such as telegram"};
  const command_argument any_channel{"channel", "Only this channel", occurs::optional};
  const command_argument delivery{"id", "As `holdfast outbox list` shows it"};

  commands.push_back({.words = "channels", .summary = "See, start and stop the chat channels"});
  commands.push_back({.words = "channels status",
                      .summary = "Show each channel's state, its last good poll and the parked messages",
                      .arguments = {any_channel},
                      .run = show_channels});
  commands.push_back(forwarding("channels start", "Start a channel, also while the breaker holds it",
                                {channel},
                                "Starting. `holdfast channels status` shows when it is connected."));
  commands.push_back(forwarding("channels stop", "Stop a channel until it or the gateway is started again",
                                {channel}, "Stopped. Its replies stay queued."));

  commands.push_back({.words = "pairing", .summary = "Let people who have written to the bot in"});
  commands.push_back({.words = "pairing list",
                      .summary = "Show who is waiting and who is paired",
                      .arguments = {any_channel},
                      .run = show_pairings});
  commands.push_back({.words = "pairing approve",
                      .summary = "Let the holder of a code in",
                      .arguments = {{"channel", "The channel, or else just the code"},
                                    {"code", "The code that the bot sent them", occurs::optional}},
                      .options = {{"notify", "", "Tell them so in the chat"}},
                      .run = approve_pairing});
  commands.push_back(forwarding("pairing revoke", "Withdraw a pairing or a request",
                                {channel, {"sender", "As `holdfast pairing list` shows it"}}, "Revoked."));

  commands.push_back({.words = "outbox", .summary = "See, retry and drop outgoing chat messages"});
  commands.push_back({.words = "outbox list",
                      .summary = "Show what is queued, has failed or may not have arrived",
                      .options = {{"channel", "NAME", "Only this channel"},
                                  {"stage", "STAGE", "Only queued, failed or unknown"},
                                  {"limit", "COUNT", "At most this many (200)"}},
                      .run = show_outbox});
  commands.push_back(
      forwarding("outbox retry", "Send the parts that are not known to have arrived", {delivery}, "Queued."));
  commands.push_back(
      forwarding("outbox drop", "Remove a delivery without sending it", {delivery}, "Dropped."));
}

} // namespace holdfast
