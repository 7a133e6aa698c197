#include "app/openai_endpoint/completion_request.hpp"

#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "app/openai_endpoint/auxiliary_request.hpp"
#include "app/openai_endpoint/model_names.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"
#include "messages/thinking.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_idempotency_key_bytes = 255;

auto invalid(std::string message) {
  return failure(error_code::invalid, std::move(message));
}

/// Clients that were set up for OpenClaw send its names.
std::string option_header(const web_request& http, const std::string& name) {
  const auto own = http.header("x-holdfast-" + name);
  return valid_utf8(own.empty() ? http.header("x-openclaw-" + name) : own);
}

result<done> add_file(completion_request& request, std::string_view url, std::string name) {
  constexpr std::string_view marker = ";base64,";
  const auto data = url.find(marker);
  if (!url.starts_with("data:") || data == std::string_view::npos)
    return invalid("an image or a file must be a base64 data: URL; the gateway does not fetch links");
  if (request.auxiliary) return invalid("a request with x-holdfast-auxiliary cannot have images or files");
  const auto message = request.messages.size();
  if (std::cmp_greater_equal(std::ranges::count(request.files, message, &inline_file::message),
                             max_attachments_per_message))
    return invalid(
        fmt::format("a message can have at most {} images and files", max_attachments_per_message));
  request.files.push_back({message, std::move(name), std::string{url.substr(5, data - 5)},
                           std::string{url.substr(data + marker.size())}});
  return done{};
}

/// Returns the text, and adds the files to `request`.
result<std::string> read_content(const json::value& message, completion_request& request) {
  const auto& content = value_at(message, "content");
  if (content.is_string() || content.is_null()) return text_at(message, "content");
  if (!content.is_array()) return invalid("a message's content must be a string or a list of parts");
  std::string text;
  for (const auto& part : content.get_array()) {
    const auto type = text_at(part, "type");
    result<done> added;
    if (type == "text" || type == "refusal")
      text.append(text.empty() ? "" : "\n").append(text_at(part, type));
    else if (type != "image_url" && type != "file")
      added = invalid(fmt::format("content of the type \"{}\" is not supported", first_bytes(type, 100)));
    else if (text_at(message, "role") != "user")
      added = invalid("only a user's message can have images and files");
    else if (type == "image_url")
      added = add_file(request, text_at(part, "image_url.url"), "image");
    else
      added = add_file(request, text_at(part, "file.file_data"), text_at(part, "file.filename"));
    if (!added) return std::unexpected{added.error()};
  }
  return text;
}

result<done> read_messages(const json::array& messages, completion_request& request) {
  const auto now = wall_now();
  bool ends_with_user = false;
  for (const auto& message : messages) {
    const auto role = text_at(message, "role");
    if (role != "system" && role != "developer") ends_with_user = role == "user";
    // A conversation that began with another model can hold calls of the client's tools, which the agent
    // lacks.
    if (role == "tool" || role == "function") continue;
    const auto files_before = request.files.size();
    auto text = read_content(message, request);
    if (!text) return std::unexpected{text.error()};
    if (role == "system" || role == "developer") {
      auto& prompt = request.options.extra_system_prompt;
      prompt = prompt ? *prompt + "\n\n" + *text : *text;
      continue;
    }
    if (role != "user" && role != "assistant")
      return invalid("a message's role must be system, developer, user, assistant or tool");
    if (&message == &messages.back() && trim(*text).empty() && request.files.size() == files_before)
      return invalid("the last message is empty");
    if (role == "assistant" && text->empty()) continue;
    auto& item =
        request.messages.emplace_back(entry{.role = role == "user" ? speaker::user : speaker::assistant,
                                            .source = role == "user" ? provenance::input : provenance::model,
                                            .at = now});
    if (!text->empty()) item.blocks.emplace_back(text_block{std::move(*text)});
  }
  if (!ends_with_user) return invalid("messages must be a list that ends with a user's message");
  return done{};
}

bool allows_text_answer(const json::value& tool_choice) {
  return tool_choice.is_null() || tool_choice == "auto" || tool_choice == "none" ||
         text_at(tool_choice, "allowed_tools.mode") == "auto";
}

result<done> check_supported(const json::value& body) {
  for (const auto* field : {"tool_choice", "function_call"})
    if (!allows_text_answer(value_at(body, field)))
      return invalid(
          fmt::format(R"({} must be "auto" or "none": the agent never calls the client's tools)", field));
  if (number_at(body, "n") > 1) return invalid("n must be 1");
  if (const auto format = text_at(body, "response_format.type"); !format.empty() && format != "text")
    return invalid("response_format is not supported");
  return done{};
}

result<session_key> session_for(const web_request& http, const json::value& body,
                                const completion_request& request, const agent_id& agent) {
  if (request.auxiliary) return parse_session_key("openai-auxiliary:" + random_uuid(), agent);
  if (const auto named = option_header(http, "session-key"); !named.empty())
    return parse_session_key(named, agent);
  // OpenClaw's clients name a session in `user`. Others, such as LibreChat, send the account's id there.
  if (const auto user = text_at(body, "user"); !user.empty() && is_openclaw_model(request.model))
    return parse_session_key("openai-user:" + user, agent);
  // A retry finds the same session, and the same key with other messages does not.
  const auto name = request.keyed
                        ? to_hex(sha256(request.run.value + text_at(body, "messages"))).substr(0, 32)
                        : request.run.value;
  return parse_session_key("openai:" + name, agent);
}

} // namespace

result<completion_request> parse_completion_request(const web_request& http, const settings& config) {
  const auto body = parse_json(http.body);
  if (!body) return invalid("the body is not JSON: " + body.error().message);
  if (!body->is_object()) return invalid("the body must be a JSON object");
  const auto key = http.header("idempotency-key");
  if (key.size() > max_idempotency_key_bytes ||
      std::ranges::any_of(key, [](unsigned char c) { return c < ' ' || c > '~'; }))
    return invalid(fmt::format("Idempotency-Key must be at most {} printable ASCII characters",
                               max_idempotency_key_bytes));

  // Each request wants an answer of its own, so it is never merged into another turn.
  completion_request request{
      .run = {key.empty() ? random_uuid() : std::string{key}},
      .keyed = !key.empty(),
      .auxiliary = !http.header("x-holdfast-auxiliary").empty() || is_open_webui_task_prompt(*body),
      .model = text_at(*body, "model"),
      .stream = flag_at(*body, "stream"),
      .stream_usage = flag_at(*body, "stream_options.include_usage"),
      .options = {.queue = queue_mode::followup}};
  if (request.model.empty()) request.model = "holdfast";
  if (auto effort = text_at(*body, "reasoning_effort"); !effort.empty()) {
    if (effort == "none") effort = "off";
    if (const auto level = parse_thinking_level(effort); !level)
      return invalid("reasoning_effort " + level.error().message);
    request.options.thinking = std::move(effort);
  }
  if (const auto model = option_header(http, "model"); !model.empty()) {
    const auto found = config.find_model(model);
    if (!found) return invalid(found.error().message);
    request.options.model = found->name;
  }
  const auto agent = option_header(http, "agent-id");
  return check_supported(*body)
      .and_then([&](done) { return read_messages(list_at(*body, "messages"), request); })
      .and_then([&](done) {
        return find_agent_for_model(agent.empty() ? request.model : "holdfast/" + agent, config);
      })
      .and_then([&](const agent_id& id) { return session_for(http, *body, request, id); })
      .transform([&](session_key session) {
        request.session = std::move(session);
        return std::move(request);
      });
}

result<done> store_files(completion_request& request, const attachment_store& store) {
  for (const auto& file : std::exchange(request.files, {})) {
    const auto bytes = from_base64(file.base64);
    if (!bytes) return invalid("an image or a file is not valid base64");
    auto stored = store.store(*bytes, file.name, file.media_type);
    if (!stored) return std::unexpected{stored.error()};
    request.messages.at(file.message).blocks.emplace_back(std::move(*stored));
  }
  return done{};
}

} // namespace holdfast
