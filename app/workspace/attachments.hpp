// The bytes of images and files, kept in the state folder under their SHA-256.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "app/workspace/attachment_markers.hpp"
#include "messages/transcript.hpp"

namespace holdfast {

enum class attachment_reference;

inline constexpr std::size_t max_attachment_bytes = 16 * 1024 * 1024;
inline constexpr std::size_t max_attachments_per_message = 16;

/// The methods block on the disk, so call them on the blocking pool. Safe on any thread.
class attachment_store {
 public:
  /// Touches no file. The folder `attachments` is made when it is first needed. A message must refer to a
  /// stored file before `lease` is released, or without one, within `unleased_attachment_lifetime`.
  explicit attachment_store(const std::filesystem::path& state_folder,
                            std::shared_ptr<attachment_lease> lease = nullptr)
      : folder_(state_folder / "attachments"), markers_(state_folder), lease_(std::move(lease)) {}

  /// The file and its folder are synced before this returns. Refuses an empty or oversized file as
  /// `invalid`. `name` and `media_type` are the sender's, and may be empty; a PNG, JPEG, GIF, WebP or PDF
  /// file gets its true type whatever the sender said.
  result<attachment_block> store(std::string_view bytes, std::string_view name,
                                 std::string_view media_type) const;

  result<std::string> load(const attachment_block& attachment) const;

  /// Deletes a batch of the pending attachments that have expired at `now` and have no reference.
  /// `find_reference` is first called after the batch is locked, and must see every commit until then.
  /// Returns whether another batch may follow. Throws on an I/O error.
  bool collect_garbage(
      wall_time now,
      const std::function<attachment_reference(const std::string& digest)>& find_reference) const;

 private:
  result<done> write_content(const std::string& digest, std::string_view bytes) const;

  std::filesystem::path folder_;
  attachment_markers markers_;
  std::shared_ptr<attachment_lease> lease_;
};

} // namespace holdfast
