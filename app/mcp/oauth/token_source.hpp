// Supplies the gateway with one server's access token, and refreshes it. Use it on the Asio thread.
#pragma once

#include "app/io/blocking_pool.hpp"
#include "app/mcp/oauth/token_store.hpp"
#include "config/settings/mcp.hpp"

namespace holdfast {

class oauth_token_source {
 public:
  /// The error is `not_found` if the user must log in, and any other if a later attempt may succeed.
  using handler = std::function<void(const result<std::string>& access_token)>;

  /// `server` outlives this object.
  oauth_token_source(blocking_pool& pool, oauth_token_store store, const mcp_server_settings& server)
      : pool_(pool), store_(std::move(store)), server_(server) {}

  /// `rejected_token` is empty, or a token that got HTTP 401. `then` runs inside this call only on success.
  void acquire(const std::string& rejected_token, handler then);

  /// For after a login or a logout.
  void clear_cache();

  std::string redact_tokens(std::string text) const;

 private:
  void start_load();
  void finish_load(const result<oauth_credentials>& loaded);

  blocking_pool& pool_;
  oauth_token_store store_;
  const mcp_server_settings& server_;
  std::optional<oauth_credentials> cached_;
  std::string rejected_token_;
  /// All wait for one load, since a rotating refresh token can be used only once.
  std::vector<handler> waiting_;
  /// The load in progress may have read the file before it changed.
  bool is_load_outdated_{};
  /// A response to an earlier request may still quote the previous token.
  std::array<std::string, 2> recent_tokens_;
};

} // namespace holdfast
