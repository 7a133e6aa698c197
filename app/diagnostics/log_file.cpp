#include "app/diagnostics/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace holdfast {

namespace {

constexpr const char* current_name = "gateway.log";
constexpr const char* older_name = "gateway.log.1";

file_descriptor open_to_read(const std::filesystem::path& file) {
  return file_descriptor{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
}

ino_t inode_of(const file_descriptor& file) {
  struct stat facts{};
  return ::fstat(file.get(), &facts) == 0 ? facts.st_ino : 0;
}

} // namespace

// Lines are few, and opening the file for each lets an operator move or delete it at any time.
void log_file::append(const std::string& line) {
  const auto path = folder_ / current_name;
  std::error_code fault;
  if (const auto size = std::filesystem::file_size(path, fault); fault)
    ::mkdir(folder_.c_str(), 0700);
  else if (size + line.size() >= max_bytes_)
    std::filesystem::rename(path, folder_ / older_name, fault);
  if (const file_descriptor file{::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)})
    write_all(file.get(), line + '\n');
}

log_reader::log_reader(std::filesystem::path folder)
    : folder_(std::move(folder)), file_(open_to_read(folder_ / older_name)) {}

void log_reader::read(const std::function<void(std::string_view)>& take) {
  // Opened first: if it is another file, the one in hand has had its last line.
  auto current = open_to_read(folder_ / current_name);
  drain(take);
  if (!current || inode_of(current) == inode_of(file_)) return;
  file_ = std::move(current);
  unfinished_.clear();
  drain(take);
}

void log_reader::drain(const std::function<void(std::string_view)>& take) {
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = ::read(file_.get(), buffer.data(), buffer.size())) > 0;) {
    unfinished_.append(buffer.data(), count);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unfinished_.find('\n', start)) != std::string::npos; start = end + 1)
      take(std::string_view{unfinished_}.substr(start, end - start));
    unfinished_.erase(0, start);
  }
}

} // namespace holdfast
