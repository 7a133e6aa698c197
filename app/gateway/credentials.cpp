#include "app/gateway/credentials.hpp"

#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/io/json_fields.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t token_bytes = 24;

std::filesystem::path local_access_file(const state_paths& paths) {
  return paths.token().concat(".local");
}

/// Records which token a key was issued under, without storing the token.
std::string compute_token_digest(const std::string& key, const std::string& token) {
  return to_hex(sha256(key + ':' + token));
}

} // namespace

result<std::string> find_token(const settings& config) {
  if (!config.gateway.auth.token.value.empty()) return config.gateway.auth.token.value;
  auto text = read_file(config.paths.token());
  if (!text) return text;
  const auto token = trim(without_byte_order_mark(*text));
  if (token.empty()) return failure(error_code::not_found, config.paths.token().string() + " is empty");
  return std::string{token};
}

result<std::string> ensure_token(const settings& config) {
  auto found = find_token(config);
  if (found || found.error().code != error_code::not_found) return found;
  const auto token = to_hex(random_bytes(token_bytes));
  return write_file_atomically(config.paths.token(), token + '\n').transform([&](done) {
    log_scope{"gateway"}.info("made a token for clients, in {}", config.paths.token().string());
    return std::string{token};
  });
}

result<std::string> publish_local_access(const state_paths& paths, const std::string& url,
                                         const std::string& token) {
  const auto earlier = read_file(local_access_file(paths)).and_then(parse_json).value_or(nullptr);
  auto key = text_at(earlier, "key");
  if (key.empty() || text_at(earlier, "tokenDigest") != compute_token_digest(key, token))
    key = to_hex(random_bytes(token_bytes));
  else if (text_at(earlier, "url") == url)
    return key;
  const json::object content{{"url", url}, {"key", key}, {"tokenDigest", compute_token_digest(key, token)}};
  return write_file_atomically(local_access_file(paths), json::serialize(content)).transform([&](done) {
    return std::string{key};
  });
}

std::optional<gateway_address> find_local_access(const state_paths& paths) {
  const auto content = read_file(local_access_file(paths)).and_then(parse_json);
  if (!content || text_at(*content, "key").empty()) return std::nullopt;
  return gateway_address{text_at(*content, "url"), text_at(*content, "key")};
}

void withdraw_local_access(const state_paths& paths) {
  std::error_code ignored;
  std::filesystem::remove(local_access_file(paths), ignored);
}

} // namespace holdfast
