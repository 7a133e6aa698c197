#include "app/providers/prompt_attachments.hpp"

#include <algorithm>

#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

/// Base64 adds a third, and Anthropic takes requests of up to 32 MB.
constexpr std::int64_t max_request_file_bytes = 20 * 1024 * 1024;
constexpr std::size_t max_request_files = 20;
constexpr std::size_t max_text_bytes = 200'000;

loaded_attachment load(const attachment_store& store, const attachment_block& attachment) {
  auto bytes = store.load(attachment);
  if (!bytes) return {attachment_form::left_out, "it is no longer stored"};
  const auto& type = attachment.media_type;
  if (type == "image/png" || type == "image/jpeg" || type == "image/gif" || type == "image/webp")
    return {attachment_form::image, to_base64(*bytes)};
  if (type == "application/pdf") return {attachment_form::pdf, to_base64(*bytes)};
  if (!is_text(*bytes))
    return {attachment_form::left_out, "it is neither UTF-8 text, a PDF, nor a PNG, JPEG, GIF or WebP image"};
  return {attachment_form::text, clip_middle(std::string{without_byte_order_mark(*bytes)}, max_text_bytes)};
}

} // namespace

bool has_attachments(std::span<const shared_entry> context) {
  return std::ranges::any_of(context, [](const shared_entry& item) {
    return std::ranges::any_of(
        item->blocks, [](const block& part) { return std::holds_alternative<attachment_block>(part); });
  });
}

loaded_attachments load_attachments(const attachment_store& store, std::span<const shared_entry> context) {
  loaded_attachments loaded;
  std::deque<const attachment_block*> included;
  std::int64_t included_bytes = 0;
  for (const auto& item : context) {
    const auto earlier_count = included.size();
    for (const auto& part : item->blocks) {
      const auto* attachment = std::get_if<attachment_block>(&part);
      if (!attachment || std::ranges::contains(included, attachment->digest, &attachment_block::digest))
        continue;
      loaded[attachment->digest] = {attachment_form::left_out, "other files fill the request"};
      included.push_back(attachment);
      included_bytes += attachment->size;
    }
    const auto exceeds_share = [&](int divisor) {
      return included.size() > max_request_files / divisor ||
             included_bytes > max_request_file_bytes / divisor;
    };
    if (!exceeds_share(1)) continue;
    // Leaving a file out changes the prefix, so half of the limit is freed at once.
    for (std::size_t count = 0; exceeds_share(count < earlier_count ? 2 : 1); ++count) {
      included_bytes -= included.front()->size;
      included.pop_front();
    }
  }
  for (const auto* attachment : included) loaded[attachment->digest] = load(store, *attachment);
  return loaded;
}

} // namespace holdfast
