// The MCP revisions that Holdfast implements, and what differs between them.
#pragma once

#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

/// The revision without `initialize` and sessions, in which every request carries its version.
inline constexpr std::string_view stateless_mcp_version = "2026-07-28";
/// The revisions that start with `initialize`, newest first.
inline constexpr std::string_view legacy_mcp_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                           "2024-11-05"};
inline constexpr std::string_view mcp_version_meta_key = "io.modelcontextprotocol/protocolVersion";

inline constexpr int mcp_method_not_found = -32601;
inline constexpr int mcp_header_mismatch = -32020;
inline constexpr int mcp_missing_client_capability = -32021;
inline constexpr int mcp_unsupported_version = -32022;

bool is_legacy_mcp_version(std::string_view version);

json::object make_mcp_client_info();
/// The `_meta` of every request in the stateless revision.
json::object make_mcp_request_meta();
json::object make_mcp_notification(std::string_view method, json::object params = {});

/// Whether a page that was requested with `cursor` and returned `next_cursor` is followed by another.
bool has_next_mcp_page(std::string_view version, const json::value& cursor, const json::value& next_cursor);

} // namespace holdfast
