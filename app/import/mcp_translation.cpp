#include "app/import/mcp_translation.hpp"

#include "app/io/json_fields.hpp"
#include "app/io/shell_word.hpp"
#include "config/dialect.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// OpenClaw defaults to SSE and accepts `type` as an alias, whereas Holdfast defaults to streamable HTTP.
std::string resolve_mcp_transport(const json::value& server) {
  auto transport = lowercase(text_at(server, "transport"));
  if (transport.empty()) transport = lowercase(text_at(server, "type"));
  if (transport.empty()) return "sse";
  return transport == "http" ? "streamable-http" : transport;
}

void translate_http_server(const std::string& name, json::value& server, import_report& report) {
  // A variable reference is case-sensitive, and its value is unknown here.
  if (text_at(server, "transport").contains("${"))
    return report.leave("the check of the MCP server {}: its transport variable must be \"streamable-http\"",
                        name);
  const auto transport = resolve_mcp_transport(server);
  server.get_object()["transport"] = transport;
  server.get_object().stable_erase("type");
  if (value_at(server, "enabled") == false) return;
  if (transport != "streamable-http")
    return report.leave(
        R"(the MCP server {}: its transport is "{}", which Holdfast does not support; if it also )"
        R"(serves streamable HTTP, set that url and transport: "streamable-http")",
        name, transport);
  if (!text_at(server, "clientCert").empty()) {
    server.get_object()["enabled"] = false;
    return report.leave("the MCP server {}, which is now disabled: Holdfast does not support clientCert",
                        name);
  }
  if (text_at(server, "oauth.identity") == "per-requester")
    return report.leave(R"(the MCP server {}: Holdfast does not support oauth.identity "per-requester")",
                        name);
  if (value_at(server, "sslVerify") == false)
    report.leave("sslVerify: false of the MCP server {}: it connects only with a trusted certificate", name);
  if (text_at(server, "auth") == "oauth")
    report.leave("the OAuth tokens of the MCP server {}: run `holdfast mcp login {}`", name,
                 shell_word(name));
}

} // namespace

void translate_mcp_servers(json::object& config, import_report& report) {
  auto* servers = object_at(config, {"mcp", "servers"});
  if (!servers) return;
  for (auto& member : *servers) {
    auto& server = member.value();
    if (text_at(server, "url").empty()) continue;
    const std::string name{member.key()};
    if (text_at(server, "command").empty()) {
      translate_http_server(name, server, report);
    } else {
      // OpenClaw prefers the command, whereas Holdfast rejects a server that has both.
      server.get_object().stable_erase("url");
      server.get_object().stable_erase("auth");
      report.leave("the url of the MCP server {}, which runs its command instead", name);
    }
  }
}

} // namespace holdfast
