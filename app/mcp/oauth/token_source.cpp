#include "app/mcp/oauth/token_source.hpp"

#include "app/mcp/oauth/token_endpoint.hpp"

namespace holdfast {

namespace {

result<oauth_credentials> refresh_credentials(const oauth_token_store& store, oauth_credentials credentials,
                                              const mcp_oauth_settings& settings) {
  // A refresh may invalidate the stored token, so first prove that its replacement can be written.
  if (const auto saved = store.save(credentials); !saved)
    return failure(error_code::unavailable, saved.error().message);
  auto refreshed = request_tokens(
      credentials, settings, {{"grant_type", "refresh_token"}, {"refresh_token", credentials.refresh_token}});
  if (!refreshed && refreshed.error().code != error_code::invalid)
    return failure(error_code::unavailable, "the token refresh failed: " + refreshed.error().message);
  // A rejected refresh token is dropped, so that it is never sent again.
  credentials.access_token.clear();
  credentials.refresh_token.clear();
  if (const auto saved = store.save(refreshed.value_or(credentials)); !saved)
    return failure(error_code::unavailable, saved.error().message);
  if (!refreshed)
    return failure(error_code::not_found, "the token refresh failed: " + refreshed.error().message);
  return refreshed;
}

result<oauth_credentials> load_valid_credentials(const oauth_token_store& store,
                                                 const mcp_server_settings& server,
                                                 const std::string& rejected_token) {
  const auto lock = store.acquire_lock();
  if (!lock) return std::unexpected{lock.error()};
  auto stored = store.load();
  if (!stored) return stored;
  if (stored->server_url != server.url.value)
    return failure(error_code::not_found, "the stored OAuth token is for another url");
  const bool is_rejected = stored->access_token.empty() || stored->access_token == rejected_token;
  if (!is_rejected && !stored->is_refresh_due(wall_now())) return stored;
  if (stored->refresh_token.empty())
    return failure(error_code::not_found, "the OAuth token has expired or was revoked");
  auto refreshed = refresh_credentials(store, *stored, server.oauth);
  if (refreshed || is_rejected || refreshed.error().code == error_code::not_found) return refreshed;
  // The token may still be accepted while the authorization server is down. HTTP 401 causes the next refresh.
  stored->refresh_at.reset();
  return stored;
}

} // namespace

void oauth_token_source::acquire(const std::string& rejected_token, handler then) {
  if (cached_ && cached_->access_token == rejected_token) {
    rejected_token_ = rejected_token;
    cached_.reset();
  }
  if (cached_ && !cached_->is_refresh_due(wall_now())) return then(cached_->access_token);
  cached_.reset();
  waiting_.push_back(std::move(then));
  if (waiting_.size() == 1) start_load();
}

void oauth_token_source::clear_cache() {
  cached_.reset();
  is_load_outdated_ = true;
}

std::string oauth_token_source::redact_tokens(std::string text) const {
  for (const auto& token : recent_tokens_) text = redact_secret(std::move(text), token);
  return text;
}

void oauth_token_source::start_load() {
  is_load_outdated_ = false;
  pool_.run(
      [store = store_, server = server_, rejected_token = rejected_token_] {
        return load_valid_credentials(store, server, rejected_token);
      },
      [this](const result<oauth_credentials>& loaded) { finish_load(loaded); });
}

void oauth_token_source::finish_load(const result<oauth_credentials>& loaded) {
  if (is_load_outdated_) return start_load();
  if (loaded) {
    cached_ = *loaded;
    rejected_token_.clear();
    if (recent_tokens_[0] != loaded->access_token)
      recent_tokens_[1] = std::exchange(recent_tokens_[0], loaded->access_token);
  }
  const auto access_token =
      loaded.transform([](const oauth_credentials& credentials) { return credentials.access_token; });
  for (const auto& then : std::exchange(waiting_, {})) then(access_token);
}

} // namespace holdfast
