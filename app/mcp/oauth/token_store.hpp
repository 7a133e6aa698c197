// One server's OAuth credentials in the state directory. Every method blocks.
#pragma once

#include <filesystem>

#include "app/mcp/oauth/credentials.hpp"
#include "persistence/instance_lock.hpp"

namespace holdfast {

class oauth_token_store {
 public:
  oauth_token_store(const std::filesystem::path& state_directory, const std::string& server_name);

  /// Held around every change, so that a refresh cannot overwrite a login or undo a logout.
  result<instance_lock> acquire_lock() const;

  /// `not_found` if there are none, or the file is corrupt.
  result<oauth_credentials> load() const;
  result<done> save(const oauth_credentials& credentials) const;
  /// False if there was no file.
  result<bool> erase() const;

 private:
  std::filesystem::path file_;
};

} // namespace holdfast
