#include "app/mcp/tool_result.hpp"

#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "app/text/terminal_escapes.hpp"
#include "app/workspace/attachments.hpp"

namespace holdfast {

namespace {

struct encoded_image {
  std::string media_type;
  std::string_view base64;
};

std::optional<encoded_image> find_image(const json::value& block) {
  const auto type = text_at(block, "type");
  const bool is_resource = type == "resource";
  auto media_type = text_at(block, is_resource ? "resource.mimeType" : "mimeType");
  const auto* data = value_at(block, is_resource ? "resource.blob" : "data").if_string();
  if (!data || (type != "image" && !(is_resource && media_type.starts_with("image/")))) return std::nullopt;
  return encoded_image{std::move(media_type), *data};
}

/// Providers accept only these formats.
bool has_image_signature(std::string_view bytes) {
  return bytes.starts_with("\x89PNG\r\n\x1a\n") || bytes.starts_with("\xff\xd8\xff") ||
         bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a") ||
         (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP");
}

std::string attach_image(const encoded_image& image, const image_writer& store_image,
                         std::vector<attachment_block>& attachments) {
  const auto describe_omission = [&](std::string_view reason) {
    return fmt::format("[image of type {}, not shown: {}]", image.media_type, reason);
  };
  if (attachments.size() == max_attachments_per_message)
    return describe_omission(fmt::format("a result may have {} images", max_attachments_per_message));
  const auto bytes = from_base64(image.base64);
  if (!bytes) return describe_omission("its data is not valid base64");
  if (!has_image_signature(*bytes)) return describe_omission("its data is not PNG, JPEG, GIF or WebP");
  auto attachment = store_image(*bytes);
  if (!attachment) return describe_omission(attachment.error().message);
  attachments.push_back(std::move(*attachment));
  return fmt::format("[image {} of type {}]", attachments.size(), attachments.back().media_type);
}

std::string format_content_block(const json::value& block) {
  const auto type = text_at(block, "type");
  if (type == "text") return text_at(block, "text");
  if (type == "resource_link")
    return fmt::format("[link to {}: {}]", text_at(block, "name"), text_at(block, "uri"));
  if (type != "resource") return fmt::format("[{} of type {}, not shown]", type, text_at(block, "mimeType"));
  if (value_at(block, "resource.text").is_string()) return text_at(block, "resource.text");
  return fmt::format("[binary resource {}, not shown]", text_at(block, "resource.uri"));
}

bool is_copy_of_content(const json::value& structured, const json::array& content) {
  if (structured.is_array() && structured.get_array() == content && !content.empty()) return true;
  const auto holds_value = [&](const json::value& block) {
    const auto& text = value_at(block, "text");
    return text.is_string() &&
           (text == structured || parse_json(text.get_string()).value_or(nullptr) == structured);
  };
  if (std::ranges::any_of(content, holds_value)) return true;
  // The official SDKs and servers wrap a value that is not an object in one of these keys.
  const auto* members = structured.if_object();
  if (!members || members->size() != 1) return false;
  const auto& wrapper = *members->begin();
  return (wrapper.key() == "result" || wrapper.key() == "content") && !wrapper.value().is_null() &&
         is_copy_of_content(wrapper.value(), content);
}

} // namespace

bool has_images(const json::value& call_result) {
  return std::ranges::any_of(list_at(call_result, "content"),
                             [](const json::value& block) { return find_image(block).has_value(); });
}

tool_finished convert_tool_result(const json::value& call_result, const image_writer& store_image) {
  tool_finished converted{.is_error = flag_at(call_result, "isError")};
  const auto& content = list_at(call_result, "content");
  std::vector<std::string> lines;
  for (const auto& block : content) {
    const auto image = find_image(block);
    lines.push_back(image ? attach_image(*image, store_image, converted.attachments)
                          : format_content_block(block));
  }
  const auto& structured = value_at(call_result, "structuredContent");
  if (!structured.is_null() && !is_copy_of_content(structured, content))
    lines.push_back(json::serialize(structured));
  converted.text = strip_terminal_escapes(fmt::to_string(fmt::join(lines, "\n")));
  return converted;
}

} // namespace holdfast
