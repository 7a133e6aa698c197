#include "app/providers/call_identifiers.hpp"

#include "app/io/crypto.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_call_id_bytes = 40;
constexpr std::size_t short_call_id_bytes = 9;
constexpr std::size_t max_tool_name_bytes = 64;

bool is_ascii_alphanumeric(char byte) {
  return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

bool is_url_safe(char byte) {
  return is_ascii_alphanumeric(byte) || byte == '_' || byte == '-';
}

} // namespace

bool is_valid_call_id(std::string_view id, call_id_syntax syntax, bool is_own_id) {
  if (id.empty()) return false;
  if (syntax == call_id_syntax::nine_alphanumeric)
    return id.size() == short_call_id_bytes && std::ranges::all_of(id, is_ascii_alphanumeric);
  if (syntax == call_id_syntax::url_safe)
    return id.size() <= max_call_id_bytes && std::ranges::all_of(id, is_url_safe);
  return is_own_id || id.size() <= max_call_id_bytes;
}

std::string derive_call_id(std::string_view id, std::uint64_t salt) {
  return to_hex(sha256(fmt::format("{}:{}", salt, id))).substr(0, short_call_id_bytes);
}

bool is_valid_tool_name(std::string_view name) {
  return !name.empty() && name.size() <= max_tool_name_bytes && std::ranges::all_of(name, is_url_safe);
}

std::string sanitize_tool_name(std::string_view name) {
  std::string sanitized{name.empty() ? "unnamed" : name.substr(0, max_tool_name_bytes)};
  std::ranges::replace_if(sanitized, std::not_fn(is_url_safe), '_');
  return sanitized;
}

} // namespace holdfast
