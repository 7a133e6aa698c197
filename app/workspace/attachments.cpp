#include "app/workspace/attachments.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "messages/text.hpp"
#include "persistence/queries/attachments.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_label_bytes = 255;
constexpr std::size_t garbage_batch_size = 128;

/// Providers refuse a file whose stated type is not its real one.
std::string media_type_of(std::string_view bytes, std::string_view stated) {
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return "image/png";
  if (bytes.starts_with("\xff\xd8\xff")) return "image/jpeg";
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return "image/gif";
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") return "image/webp";
  if (bytes.starts_with("%PDF-")) return "application/pdf";
  stated = trim(first_bytes(stated.substr(0, stated.find(';')), max_label_bytes));
  return stated.empty() ? "application/octet-stream" : lowercase(valid_utf8(stated));
}

} // namespace

result<attachment_block> attachment_store::store(std::string_view bytes, std::string_view name,
                                                 std::string_view media_type) const {
  auto label = name.empty() ? "attachment" : std::string{first_bytes(valid_utf8(name), max_label_bytes)};
  if (bytes.empty()) return failure(error_code::invalid, fmt::format("the file \"{}\" is empty", label));
  if (bytes.size() > max_attachment_bytes)
    return failure(error_code::invalid, fmt::format("the file \"{}\" is over the limit of {} MiB", label,
                                                    max_attachment_bytes >> 20U));
  attachment_block attachment{.digest = to_hex(sha256(bytes)),
                              .name = std::move(label),
                              .media_type = media_type_of(bytes, media_type),
                              .size = std::ssize(bytes)};
  const auto marker = markers_.create_marker(attachment.digest, lease_.get());
  if (!marker) return std::unexpected{marker.error()};
  return make_directories(folder_)
      .and_then([&](done) { return write_content(attachment.digest, bytes); })
      .transform([&](done) { return std::move(attachment); });
}

result<done> attachment_store::write_content(const std::string& digest, std::string_view bytes) const {
  const auto draft = markers_.make_draft_path(digest);
  const auto target = folder_ / digest;
  const file_descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (file && write_all(file.get(), bytes) && ::fsync(file.get()) == 0 &&
      ::rename(draft.c_str(), target.c_str()) == 0)
    return sync_directory(folder_);
  // `folder_` is a link or a mount point.
  const bool crosses_devices = errno == EXDEV;
  const auto write_error = file_failure("write", target);
  ::unlink(draft.c_str());
  return crosses_devices ? write_file_atomically(target, bytes) : write_error;
}

bool attachment_store::collect_garbage(
    wall_time now, const std::function<attachment_reference(const std::string&)>& find_reference) const {
  auto expired = markers_.lock_expired_markers(now, garbage_batch_size);
  const bool is_batch_full = expired.size() == garbage_batch_size;
  std::vector<attachment_markers::locked_marker> resolved;
  bool any_removed = false;
  for (auto& marker : expired) {
    const auto reference = find_reference(marker.digest);
    // A queued message can still be dropped, so its attachment stays pending.
    if (reference == attachment_reference::queued_input) continue;
    if (reference == attachment_reference::none)
      any_removed |= std::filesystem::remove(folder_ / marker.digest);
    resolved.push_back(std::move(marker));
  }
  if (resolved.empty()) return false;
  // Otherwise a power loss could restore a file without its marker.
  if (any_removed)
    if (const auto synced = sync_directory(folder_); !synced)
      throw std::runtime_error{synced.error().message};
  markers_.remove_markers(resolved);
  return is_batch_full;
}

result<std::string> attachment_store::load(const attachment_block& attachment) const {
  // An imported transcript could name any path here.
  if (attachment.digest.find_first_not_of("0123456789abcdef") != std::string::npos)
    return failure(error_code::invalid, "the attachment's digest is not valid");
  return read_file(folder_ / attachment.digest, max_attachment_bytes);
}

} // namespace holdfast
