// The gateway's own log: JSON lines in two files of bounded size.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "app/io/files.hpp"

namespace holdfast {

class log_file {
 public:
  explicit log_file(std::filesystem::path folder, std::size_t max_bytes = 8 * 1024 * 1024)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  /// A line that cannot be written is dropped: a full disk must not stop the gateway from saying so
  /// elsewhere.
  void append(const std::string& line);

 private:
  std::filesystem::path folder_;
  std::size_t max_bytes_;
};

/// Reads a log from its oldest line on, while it grows and is rotated.
class log_reader {
 public:
  explicit log_reader(std::filesystem::path folder);

  /// Passes on each whole line that it has not passed on before.
  void read(const std::function<void(std::string_view)>& take);

 private:
  void drain(const std::function<void(std::string_view)>& take);

  std::filesystem::path folder_;
  file_descriptor file_;
  std::string unfinished_;
};

} // namespace holdfast
