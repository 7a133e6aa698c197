#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "messages/session.hpp"

namespace holdfast {

/// Turns a conversation into text piece by piece, so that an export holds one message at a time.
class export_format {
 public:
  virtual ~export_format() = default;
  virtual std::string begin(const session_row& session) = 0;
  /// `closed_at` is set for a transcript that a reset closed.
  virtual std::string begin_transcript(transcript_id id, std::optional<wall_time> closed_at) = 0;
  virtual std::string message(const entry& item) = 0;
  virtual std::string end() = 0;
};

/// `attachments` is the folder that holds their bytes.
std::unique_ptr<export_format> markdown_export(std::filesystem::path attachments);
std::unique_ptr<export_format> json_export(std::filesystem::path attachments);

} // namespace holdfast
