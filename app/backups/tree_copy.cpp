#include "app/backups/tree_copy.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/chrono.h>
#include <openssl/evp.h>

#include "app/cli/command.hpp"
#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

/// A commit of the gateway may have to wait for all that is unsynced on its disk, so that is kept small.
constexpr std::size_t bytes_per_sync = 512 * 1024;

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  throw command_failure(file_failure(action, path).error().message);
}

/// JSON can only hold text.
std::string manifest_key(const fs::path& name) {
  return valid_utf8(name.native()) == name.native() ? name.native() : to_hex(name.native());
}

/// Passes the file on in pieces, and returns its SHA-256.
std::string read_through(int source, const fs::path& path, std::string& buffer,
                         const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  EVP_DigestInit(hash.get(), EVP_sha256());
  while (const auto got = ::read(source, buffer.data(), buffer.size())) {
    if (got < 0) fail_to("read", path);
    const std::string_view piece{buffer.data(), static_cast<std::size_t>(got)};
    EVP_DigestUpdate(hash.get(), piece.data(), piece.size());
    take(piece);
  }
  std::string digest(EVP_MD_get_size(EVP_sha256()), '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return to_hex(digest);
}

} // namespace

tree_copy::tree_copy(fs::path root, std::function<bool(const fs::path&)> leaves_out)
    : root_(std::move(root)), leaves_out_(std::move(leaves_out)), buffer_(bytes_per_sync, '\0') {}

void tree_copy::add(const fs::path& from, const fs::path& name) {
  std::error_code cause;
  const auto status = fs::status(from, cause);
  if (cause) return note_unreadable(from, cause);
  copy(from, name, status);
}

void tree_copy::include(const fs::path& name) {
  const auto path = root_ / name;
  const file_descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) fail_to("read", path);
  digests[manifest_key(name)] =
      read_through(file.get(), path, buffer_, [&](std::string_view piece) { bytes += piece.size(); });
}

void tree_copy::copy(const fs::path& from, const fs::path& name, fs::file_status status) {
  if (leaves_out_(from)) return;
  if (fs::is_directory(status)) return copy_folder(from, name);
  if (fs::is_regular_file(status)) return copy_file(from, name);
  if (!fs::is_symlink(status)) return;
  std::error_code cause;
  const auto target = fs::read_symlink(from, cause);
  if (cause) return note_unreadable(from, cause);
  if (::symlink(target.c_str(), (root_ / name).c_str()) != 0) fail_to("create", root_ / name);
}

void tree_copy::copy_folder(const fs::path& from, const fs::path& name) {
  or_fail(make_directories(root_ / name));
  std::error_code cause;
  for (const auto& item : fs::directory_iterator{from, cause}) {
    std::error_code gone;
    copy(item.path(), name / item.path().filename(), item.symlink_status(gone));
  }
  if (cause) note_unreadable(from, cause);
  or_fail(sync_directory(root_ / name));
}

void tree_copy::copy_file(const fs::path& from, const fs::path& name) {
  const file_descriptor source{::open(from.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat facts{};
  if (!source || ::fstat(source.get(), &facts) != 0)
    return note_unreadable(from, {errno, std::generic_category()});
  const auto path = root_ / name;
  const file_descriptor target{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600 | (facts.st_mode & S_IXUSR))};
  if (!target) fail_to("write", path);
  digests[manifest_key(name)] = read_through(source.get(), from, buffer_, [&](std::string_view piece) {
    if (!write_all(target.get(), piece) || (piece.size() == bytes_per_sync && ::fdatasync(target.get()) != 0))
      fail_to("write", path);
    bytes += piece.size();
  });
  const std::array times{facts.st_atim, facts.st_mtim};
  ::futimens(target.get(), times.data());
  if (::fsync(target.get()) != 0) fail_to("write", path);
}

void tree_copy::note_unreadable(const fs::path& path, std::error_code cause) {
  // Files come and go while a gateway runs.
  if (cause != std::errc::no_such_file_or_directory)
    unreadable.push_back(valid_utf8(fmt::format("{}: {}", path.string(), cause.message())));
}

bool stays_in_place(const fs::path& name) {
  constexpr std::array names{"attachments.pending", "backups", "holdfast.lock", "logs",
                             "lost+found",          "prompts", "spool",         "token.local"};
  return std::ranges::contains(names, name.native()) ||
         name.native().starts_with(std::string{database_name} + '-');
}

fs::path dated_path(const fs::path& folder, std::string_view prefix) {
  const auto name = fmt::format("{}-{:%Y%m%dT%H%M%SZ}", prefix, fmt::gmtime(std::time(nullptr)));
  auto path = folder / name;
  for (int number = 2; is_there(path); ++number) path = folder / fmt::format("{}-{}", name, number);
  return path;
}

} // namespace holdfast
