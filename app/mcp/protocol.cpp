#include "app/mcp/protocol.hpp"

#include "app/gateway/version.hpp"

namespace holdfast {

bool is_legacy_mcp_version(std::string_view version) {
  return std::ranges::contains(legacy_mcp_versions, version);
}

json::object make_mcp_client_info() {
  return {{"name", "holdfast"}, {"version", program_version()}};
}

json::object make_mcp_request_meta() {
  return {{mcp_version_meta_key, stateless_mcp_version},
          {"io.modelcontextprotocol/clientCapabilities", json::object{}},
          {"io.modelcontextprotocol/clientInfo", make_mcp_client_info()}};
}

json::object make_mcp_notification(std::string_view method, json::object params) {
  return {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
}

bool has_next_mcp_page(std::string_view version, const json::value& cursor, const json::value& next_cursor) {
  if (next_cursor.is_null()) return false;
  if (next_cursor != "") return true;
  // Legacy servers serialize a missing cursor as "". Repeating "" would only return the same page.
  return version == stateless_mcp_version && cursor != "";
}

} // namespace holdfast
