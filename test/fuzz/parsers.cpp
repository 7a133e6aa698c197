#include "test/fuzz/parsers.hpp"

#include "actors/scheduler/expression.hpp"
#include "actors/tools/permission.hpp"
#include "actors/tools/schema_check.hpp"
#include "app/channels/text/render.hpp"
#include "app/import/transcript.hpp"
#include "app/io/crypto.hpp"
#include "app/io/time_text.hpp"
#include "app/mcp/tool_mapping.hpp"
#include "app/mcp/tool_result.hpp"
#include "app/net/event_stream.hpp"
#include "app/openai_endpoint/completion_request.hpp"
#include "app/providers/answer_stream.hpp"
#include "app/providers/json_slice.hpp"
#include "app/providers/provider_error.hpp"
#include "app/schedules/job_wire.hpp"
#include "app/server/frames.hpp"
#include "app/server/gatekeeper.hpp"
#include "app/text/terminal_escapes.hpp"
#include "app/tools/files/text_edits.hpp"
#include "app/workspace/skill_file.hpp"
#include "config/json5.hpp"
#include "config/json5_edit.hpp"
#include "config/loader.hpp"
#include "config/pattern.hpp"
#include "config/settings.hpp"
#include "config/variables.hpp"
#include "messages/duration_text.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

void check_json5(std::string_view input) {
  const auto document = parse_json5(input);
  if (!document || !document->value.is_object()) return;
  const std::string keys[] = {"added"};
  const auto edited = edit_json5(std::string{input}, keys, 7).and_then(parse_json5);
  require(edited && edited->value.at("added") == 7, "an edit leaves JSON5 that holds it");
}

void check_event_stream(std::string_view input) {
  const auto events_in = [&](std::size_t piece_bytes) {
    std::vector<std::string> events;
    const auto take = [&](const server_event& event) {
      events.push_back(fmt::format("{}|{}", event.name, event.data));
    };
    event_stream_parser parser;
    for (std::size_t at = 0; at < input.size(); at += piece_bytes)
      parser.feed(input.substr(at, piece_bytes), take);
    parser.finish(take);
    return events;
  };
  require(events_in(input.size()) == events_in(1), "where the network cuts a stream changes nothing");
}

template <const model_protocol& Protocol>
void check_answer(std::string_view input) {
  answer_stream stream{Protocol.make_decoder("origin")};
  for (std::size_t at = 0; at < input.size() && !stream.is_over(); at += 50) {
    stream.feed(input.substr(at, 50));
    const auto text = stream.draft.pop_text_delta().text;
    require(valid_utf8(text) == text, "streamed text is valid UTF-8");
  }
  stream.end();
  stream.draft.finalize_blocks({});
  require(parse_json(json::serialize(to_json(stream.draft.blocks))).has_value(),
          "an answer can be stored and read");
}

void check_answer_text(std::string_view input) {
  const auto text = valid_utf8(input);
  const auto filter_in_pieces = [&](std::size_t piece_bytes) {
    answer_text_filter filter;
    for (std::size_t offset = 0; offset < text.size(); offset += piece_bytes)
      filter.feed(text.substr(offset, piece_bytes));
    filter.finish();
    return filter.get_visible_text();
  };
  const auto visible_text = filter_in_pieces(text.size());
  require(is_valid_utf8(visible_text) && visible_text == filter_in_pieces(1),
          "where a stream is cut changes no visible text");
}

void check_cron(std::string_view input) {
  const auto expression = cron_expression::parse(input);
  const cctz::civil_second from{2030, 1, 7, 9, 30, 15};
  if (const auto match = expression ? expression->first_match(from) : std::nullopt)
    require(*match >= from && expression->first_match(*match) == match,
            "a match is not in the past, and matches");
}

void check_command(std::string_view input) {
  const auto command = valid_utf8(input);
  const auto verdict =
      permission_for({.allowlist = {"ls"}}, "exec", json::object{{"command", command}}).outcome;
  if (verdict == permission::verdict::allow && command.find_first_of("'\"\\") == std::string::npos)
    require(command.find_first_of("`$<>(") == std::string::npos,
            "substitution and redirection are never allowed unasked");
}

void check_schema(std::string_view input) {
  const auto both = parse_json(input);
  if (!both || !both->is_array() || both->get_array().size() != 2 || !both->at(0).is_object()) return;
  const auto fits = check_arguments(both->at(0).get_object(), both->at(1));
  require(fits || !fits.error().message.empty(), "a refusal has a reason");
}

void check_markdown(std::string_view input) {
  constexpr std::size_t limit = 200;
  for (const auto dialect :
       {text_dialect::telegram_html, text_dialect::discord_markdown, text_dialect::slack_blocks}) {
    for (const auto& message : render_messages(valid_utf8(input), dialect, limit)) {
      require(valid_utf8(message) == message, "no character is split");
      const std::size_t characters =
          std::ranges::count_if(message, [](char byte) { return (byte & 0xC0) != 0x80; });
      require(dialect == text_dialect::slack_blocks ? parse_json(message).has_value() : characters <= limit,
              "a message fits its provider");
    }
  }
}

void check_terminal_escapes(std::string_view input) {
  terminal_escape_filter filter;
  std::string text;
  filter.append_filtered(text, input.substr(0, input.size() / 2));
  filter.append_filtered(text, input.substr(input.size() / 2));
  require(text == strip_terminal_escapes(input), "splitting the input changes nothing");
  require(!text.contains('\x1b'), "no escape is left");
}

void check_skill(std::string_view input) {
  const auto skill = parse_skill(valid_utf8(input));
  require(!skill || !skill->description.contains('\n'), "a description is one line");
}

void check_duration(std::string_view input) {
  require(parse_duration(input).value_or(0ms) >= 0ms, "a duration is not negative");
}

/// For a parser with two inputs.
std::pair<std::string_view, std::string_view> halves(std::string_view input) {
  const auto bar = input.find('|');
  return {input.substr(0, bar), bar == std::string_view::npos ? "" : input.substr(bar + 1)};
}

std::optional<std::string> only_name(const std::string& name) {
  return name == "NAME" ? std::optional<std::string>{"value"} : std::nullopt;
}

result<loaded_settings> settings_from(std::string text) {
  return parse_settings(std::move(text), {"/nonexistent", "/nonexistent/state", "/nonexistent/config"},
                        only_name);
}

const settings& default_settings() {
  static const auto loaded = settings_from("{}").value();
  return loaded.values;
}

void check_settings(std::string_view input) {
  // Such a setting would have the loader read whatever file the input names.
  if (const auto document = parse_json5(input))
    if (lowercase(json::serialize(document->value)).contains("file")) return;
  const auto loaded = settings_from(std::string{input});
  require(loaded || loaded.error().message.starts_with("/nonexistent/config"), "an error names its file");
}

void check_variables(std::string_view input) {
  const auto expanded = expand_variables(input, only_name);
  require(input.contains("${") || expanded.text == input, "plain text stays");
  for (const auto& [name, value] : parse_env_file(input).value_or(std::map<std::string, std::string>{}))
    require(parse_env_file(format_env_line(name, value)).value().at(name) == value, "a value reads back");
}

void check_pattern(std::string_view input) {
  const auto [pattern, text] = halves(input);
  require(matches_pattern(pattern, pattern), "a pattern matches itself");
  require(!matches_pattern(pattern, text) || matches_pattern(fmt::format("*{}*", pattern), text),
          "more stars match no less");
}

void read_all_of(json_slice slice, int depth) {
  static_cast<void>(slice.text());
  static_cast<void>(slice.integer());
  if (depth == 0) return;
  slice.for_each_item([depth](json_slice item) { read_all_of(item, depth - 1); });
  slice.for_each_member([depth](std::string_view, json_slice value) { read_all_of(value, depth - 1); });
}

void check_slice(std::string_view input) {
  const auto slice = json_slice::whole(input);
  read_all_of(slice, 8);
  const auto reference = parse_json(input);
  if (!reference || !reference->is_array()) return;
  std::size_t index = 0;
  slice.for_each_item([&](json_slice item) {
    const auto* text = reference->at(index++).if_string();
    require(!text || item.text() == std::string_view{*text}, "a string reads as a full parser reads it");
  });
  require(index == reference->get_array().size(), "a list has all its items");
}

void check_provider_fault(std::string_view input) {
  const std::string secrets[] = {"a-secret-key"};
  for (const auto& fault :
       {make_provider_error(json_slice::whole(input)),
        make_provider_error(incoming_response{.status = 400, .body = std::string{input}})}) {
    const auto shown = redact_secrets(fault.message, secrets);
    require(valid_utf8(shown) == shown && !shown.contains(secrets[0]),
            "a provider's error is valid UTF-8 with no secret");
  }
}

void check_frame(std::string_view input) {
  if (const auto id = leading_id(input))
    require(parse_json(*id).value_or(nullptr).is_string(), "an id can be sent back");
}

void check_origin(std::string_view input) {
  const auto [host, origin] = halves(input);
  if (!origin.empty() && check_site(host, origin, false, {}))
    require(lowercase(origin).contains("://" + lowercase(host)), "only our own site gets in");
  std::ignore = check_site(host, origin, true, {"https://ui.example"});
}

void check_completion_request(std::string_view input) {
  const auto request = parse_completion_request({.body = std::string{input}}, default_settings());
  if (!request) return;
  require(!request->messages.empty() && request->messages.back().role == speaker::user,
          "the user speaks last");
  for (const auto& file : request->files)
    require(file.message < request->messages.size(), "a file belongs to a message");
}

void check_job(std::string_view input) {
  const auto wire = parse_json(input);
  if (!wire) return;
  const auto job = read_job(*wire, {}, default_settings(), wall_time{500'000h});
  require(job || !job.error().message.empty(), "a refusal has a reason");
}

void check_mcp(std::string_view input) {
  const auto value = parse_json(input);
  if (!value) return;
  const auto store_image = [](std::string_view) -> result<attachment_block> { return attachment_block{}; };
  const auto text = convert_tool_result(*value, store_image).text;
  require(valid_utf8(text) == text, "a result is valid UTF-8");
  for (const auto& tool : map_tools("server", {}, {*value}))
    require(tool.spec.name.size() <= 64, "a tool's name fits every provider");
}

void check_transcript(std::string_view input) {
  const auto events = parse_json(input);
  if (!events || !events->is_array()) return;
  const auto no_images = [](auto, auto) -> result<attachment_block> { return failure({}, {}); };
  int open_calls = 0;
  const auto& list = events->get_array();
  for (const auto& item : convert_transcript({list.data(), list.size()}, no_images).entries)
    for (const auto& part : item.blocks)
      open_calls += int{std::holds_alternative<tool_call_block>(part)} -
                    int{std::holds_alternative<tool_result_block>(part)};
  require(open_calls == 0, "every call has its result");
}

void check_event(std::string_view input) {
  const auto event = parse_event(input);
  if (const auto strict = parse_json(input)) require(event == *strict, "valid JSON is read as it is");
}

void check_edit(std::string_view input) {
  const auto [old_text, content] = halves(input);
  const text_edit edits[] = {{std::string{old_text}, std::string{old_text}}};
  const auto edited = apply_edits(content, edits);
  require(!edited || input.contains('\r') || *edited == content,
          "replacing a text with itself changes nothing");
}

void check_base64(std::string_view input) {
  require(from_base64(to_base64(input)) == input, "any bytes read back");
  require(from_base64(input).value_or("").size() <= input.size(), "decoding adds nothing");
}

void check_time(std::string_view input) {
  if (const auto time = parse_iso_time(input))
    require(parse_iso_time(iso_time(*time)).value_or(wall_time{}) == *time, "a time reads back");
  std::ignore = read_instant(input, "Europe/Paris", wall_time{500'000h});
}

void check_session_key(std::string_view input) {
  if (const auto key = parse_session_key(input, {"main"}))
    require(agent_of(*key) && parse_session_key(key->value, {"other"}).value_or(session_key{}) == *key,
            "a whole key names its agent, and reads as itself");
}

constexpr parser_target targets[] = {
    {"json5", "\xEF\xBB\xBF// c\r\n{a: [1, .5, 0xF, 'x\\u00e9\\x41',], \"b\": {c: null}, /* d */}",
     check_json5},
    {"events", "\xEF\xBB\xBFid: 1\r\nevent: a\r\ndata: b\r\ndata: c\r\n\r\n: note\ndata: d\n\n",
     check_event_stream},
    {"completions",
     R"(data: {"choices":[{"delta":{"content":"h\ud83d\ude42","tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":1}})"
     "\n\ndata: [DONE]\n\n",
     check_answer<chat_completions>},
    {"responses",
     R"(data: {"type":"response.output_text.delta","delta":"hi"})"
     "\n\n"
     R"(data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}})"
     "\n\n"
     R"(data: {"type":"response.completed","response":{"usage":{"input_tokens":1}}})"
     "\n\n",
     check_answer<openai_responses>},
    {"messages",
     R"(data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}})"
     "\n\n"
     R"(data: {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}})"
     "\n\n"
     R"(data: {"type":"content_block_stop","index":0})"
     "\n\n"
     R"(data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}})"
     "\n\n",
     check_answer<anthropic_messages>},
    {"answer_text",
     "<think>a</think>\n[[reply_to: 1]] b `<think>` ```\n[THINK]\n``` c\n</think>\n<final>d</final> "
     "<tool_call>e",
     check_answer_text},
    {"cron", "*/15 0 9-17/2 1,15,L JAN-mar mon#2", check_cron},
    {"command", "ls -l 'a b' \"c\" | ls && ls; ls $(x) > y", check_command},
    {"schema",
     R"([{"type":"object","required":["a"],"$defs":{"n":{"type":"integer","minimum":1}},"properties":{"a":{"anyOf":[{"$ref":"#/$defs/n"},{"items":{"enum":[1]}}]}}},{"a":[1]}])",
     check_schema},
    {"markdown",
     "# T\n\n> *a* **b** [c](https://d.test) `e` <f> @everyone\n\n1. g\n   - "
     "h\n\n```js\ni\n```\n\n|j|k|\n|-|-|\n|l|🙂|",
     check_markdown},
    {"escapes", "\x1b[1;32mok\x1b[0m \x1b]8;;x\x1b\\y\x1b]0;t\a\x1b(B\n", check_terminal_escapes},
    {"skill", "---\nname: \"a\\tb\"\ndescription: >-\n  c\n  d\ndisable-model-invocation: true # e\n---\nf\n",
     check_skill},
    {"duration", "1h30m2.5s", check_duration},
    {"settings",
     R"({gateway: {port: 1, auth: {token: "${NAME}"}}, models: {providers: {p: {baseUrl: "http://p.test", models: [{id: "m"}]}}}, agents: {defaults: {model: "p/m"}, list: [{id: "a", tools: {deny: ["*"]}}]}, channels: {telegram: {botToken: "t", allowFrom: [1]}}, mcp: {servers: {s: {command: "c"}}}})",
     check_settings},
    {"variables", "# a\nexport A=\"b\nc\"\r\nD=${NAME} $${NAME} ${OTHER} # e\n", check_variables},
    {"pattern", "a*b*c|aabbcc", check_pattern},
    {"slice", R"(["a\n\u00e9\ud83d\ude42", {"b": [1, null]}, -2, "\\"])", check_slice},
    {"fault",
     R"({"error":{"type":"invalid_request_error","code":400,"message":"bad key a-secret-key \ud83d"}})",
     check_provider_fault},
    {"frame", R"({"type":"req", "params":{"id":"a","b":1}, "id": "c,d", "method":)", check_frame},
    {"origin", "[::1]:80|http://[::1]:80/", check_origin},
    {"request",
     R"({"model":"holdfast/main","user":"u","messages":[{"role":"system","content":"a"},{"role":"user","content":[{"type":"text","text":"b"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]}]})",
     check_completion_request},
    {"job",
     R"({"name":"a","schedule":{"kind":"every","everyMs":60000,"anchorMs":1},"sessionTarget":"isolated","payload":{"kind":"agentTurn","message":"b","timeoutSeconds":5},"delivery":{"mode":"none"}})",
     check_job},
    {"mcp",
     R"({"name":"a b","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"content":[{"type":"text","text":"c"},{"type":"resource","resource":{"uri":"d"}}]})",
     check_mcp},
    {"transcript",
     R"([{"type":"message","id":"a","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"f"}]}},{"type":"compaction","id":"b","parentId":"a","firstKeptEntryId":"a","summary":"s"},{"type":"message","message":{"role":"toolResult","toolCallId":"c","content":"r"}}])",
     check_transcript},
    {"event", R"({"text":"a\ud83d\ude00 \\ud83d b\ud83d"})", check_event},
    {"edit", "b\nc|\xEF\xBB\xBF a\r\nb\r\nc\rd", check_edit},
    {"base64", "Zm9v\r\n-_8+Yg==", check_base64},
    {"time", "2027-01-02T10:30:15.250+01:00", check_time},
    {"key", " agent:main:subagent:a ", check_session_key},
};

} // namespace

std::span<const parser_target> parser_targets() {
  return targets;
}

} // namespace holdfast
