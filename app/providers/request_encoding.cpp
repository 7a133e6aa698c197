#include "app/providers/request_encoding.hpp"

#include "app/providers/json_slice.hpp"
#include "messages/text.hpp"

namespace holdfast {

std::string start_request_body(const model_prompt& prompt, const normalized_transcript& transcript) {
  std::size_t size = 512 + prompt.system_quoted.size() + prompt.system_tail.size() + prompt.tools.size();
  for (const auto& part : transcript.parts) size += 96 + part.content.size();
  std::string body;
  body.reserve(size + size / 16);
  body += R"({"model":)";
  append_quoted(body, prompt.target.model.id);
  body += R"(,"stream":true)";
  return body;
}

void append_joined_text(std::string& body, std::span<const message_part> parts, std::string_view separator) {
  bool is_first = true;
  for (const auto& part : parts) {
    if (part.kind != part_kind::text) continue;
    if (std::exchange(is_first, false)) {
      append_quoted(body, part.content);
    } else {
      append_quoted(body, {}, separator);
      append_quoted(body, {}, part.content);
    }
  }
  if (is_first) body += R"("")";
}

void append_data_url(std::string& body, const message_part& media) {
  append_quoted(body, "data:" + media.attachment->media_type + ";base64,");
  body.pop_back();
  body.append(media.content).push_back('"');
}

std::vector<http_header> make_bearer_headers(const resolved_model& target) {
  std::vector<http_header> headers;
  headers.reserve(2);
  if (const auto& key = target.provider->api_key.value; !key.empty())
    headers.push_back({"Authorization", "Bearer " + key});
  return headers;
}

outgoing_request make_post_request(const resolved_model& target, std::string_view path,
                                   std::vector<http_header> headers, std::string body) {
  headers.push_back({"Content-Type", "application/json"});
  for (const auto& [name, value] : target.provider->headers) {
    std::erase_if(headers,
                  [own = lowercase(name)](const auto& header) { return lowercase(header.name) == own; });
    headers.push_back({name, value.value});
  }
  // Some servers want a query, such as an API version, on every request.
  auto url = target.provider->base_url.value;
  url.insert(std::min(url.find('?'), url.size()), path);
  return {.method = "POST", .url = std::move(url), .headers = std::move(headers), .body = std::move(body)};
}

} // namespace holdfast
