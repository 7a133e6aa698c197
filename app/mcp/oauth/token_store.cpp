#include "app/mcp/oauth/token_store.hpp"

#include <unistd.h>

#include "app/io/crypto.hpp"
#include "app/io/files.hpp"

namespace holdfast {

// The file tools reject every path that starts with `token.`, even if the workspace is the state directory.
oauth_token_store::oauth_token_store(const std::filesystem::path& state_directory,
                                     const std::string& server_name)
    : file_(state_directory / "token.mcp" / (to_hex(sha256(server_name)).substr(0, 32) + ".json")) {}

result<instance_lock> oauth_token_store::acquire_lock() const {
  // Longer than a token request, during which the lock is held.
  constexpr duration timeout = 20s;
  const auto lock_file = std::filesystem::path{file_}.replace_extension("lock");
  return make_directories(file_.parent_path())
      .and_then([&](done) { return instance_lock::acquire(lock_file, timeout); })
      .transform_error([&](error cause) {
        if (cause.code == error_code::conflict)
          cause.message = fmt::format("another process holds the lock {}", lock_file.string());
        return error{error_code::unavailable, std::move(cause.message)};
      });
}

result<oauth_credentials> oauth_token_store::load() const {
  const auto text = read_file(file_);
  if (!text && text.error().code == error_code::not_found)
    return failure(error_code::not_found, "no OAuth token is stored");
  if (!text) return std::unexpected{text.error()};
  auto credentials = parse_json(*text).and_then(from_json<oauth_credentials>);
  // The decoder's message could quote a token.
  if (!credentials)
    return failure(error_code::not_found, fmt::format("the token file {} is corrupt", file_.string()));
  return credentials;
}

result<done> oauth_token_store::save(const oauth_credentials& credentials) const {
  return write_file_atomically(file_, json::serialize(to_json(credentials)), 0600);
}

result<bool> oauth_token_store::erase() const {
  if (::unlink(file_.c_str()) == 0)
    return sync_directory(file_.parent_path()).transform([](done) { return true; });
  if (errno == ENOENT) return false;
  return file_failure("delete", file_);
}

} // namespace holdfast
