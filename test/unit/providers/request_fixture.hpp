#pragma once

#include "app/io/json_fields.hpp"
#include "app/providers/model_protocol.hpp"
#include "app/providers/tool_encoding.hpp"
#include "config/model_profiles.hpp"

namespace holdfast {

/// A transcript and a model, from which it encodes requests.
struct request_fixture {
  request_fixture() { select_model("p/m"); }
  request_fixture(const request_fixture&) = delete;

  /// Takes the built-in profile of `name`, which is `provider/id`.
  void select_model(const std::string& name, model_api api = model_api::openai_completions) {
    const auto slash_index = name.find('/');
    target = {.name = name, .provider_name = name.substr(0, slash_index), .provider = &provider};
    target.model.id = name.substr(slash_index + 1);
    target.model.api = api;
    options = {};
    options.profile = learned_profile{resolve_profile(target), api};
  }

  entry& append_entry(speaker role, provenance source, std::vector<block> blocks, duration at = {}) {
    auto item = std::make_shared<entry>(entry{.position = ++last_position,
                                              .role = role,
                                              .source = source,
                                              .at = wall_time{at},
                                              .blocks = std::move(blocks)});
    context.push_back(item);
    return *item;
  }
  entry& append_input(std::string text, duration at = {}) {
    return append_entry(speaker::user, provenance::input, {text_block{std::move(text)}}, at);
  }
  entry& append_answer(std::vector<block> blocks) {
    auto& item = append_entry(speaker::assistant, provenance::model, std::move(blocks));
    item.model = target.name;
    return item;
  }
  entry& append_result(std::string id, std::string text, bool is_error = false) {
    return append_entry(speaker::tool, provenance::tool,
                        {tool_result_block{std::move(id), "ls", std::move(text), is_error}});
  }
  void append_guidance(std::string text) {
    append_entry(speaker::system, provenance::guidance, {text_block{std::move(text)}});
  }

  /// Its base64 is `digest`.
  attachment_block make_image(const std::string& digest) {
    attachments[digest] = {attachment_form::image, digest};
    return {digest, "a.png", "image/png", 10};
  }
  provider_block make_provider_block(std::string data) const {
    return {make_block_origin(options.profile.api, target), std::move(data)};
  }

  model_prompt make_prompt(const request_options& with_options, std::string_view tools_json = {}) const {
    return {.target = target,
            .options = with_options,
            .system_quoted = R"("Rules.")",
            .system_tail = " Tail.",
            .updates = updates,
            .tools = tools_json,
            .context = context,
            .attachments = attachments,
            .thinking = thinking};
  }
  outgoing_request encode_request(const request_options& with_options) const {
    const auto encoded = encode_tools(tools, with_options.profile);
    return get_protocol(with_options.profile.api).encode(make_prompt(with_options, encoded.json_text));
  }
  outgoing_request encode_request() const { return encode_request(options); }
  json::value parse_body() const { return parse_json(encode_request().body).value(); }

  provider_settings provider{.base_url = {"http://host/v1"}, .api_key = {"key"}};
  resolved_model target;
  request_options options;
  std::vector<shared_entry> context;
  std::vector<prompt_update> updates;
  std::vector<tool_spec> tools;
  loaded_attachments attachments;
  std::optional<thinking_level> thinking;
  std::int64_t last_position{};
};

} // namespace holdfast
