"""A server on the official Python SDK: `server.py AUTH [PORT]`. AUTH is "oauth" or "none"; without PORT it serves stdio."""

import base64
import sys
from typing import Annotated

from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import CallToolResult, TextContent
from oauth_provider import AutoApprovingProvider
from pydantic import Field

PNG_BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

port = int(sys.argv[2]) if len(sys.argv) > 2 else None
provider = AutoApprovingProvider()
auth_options = {}
if sys.argv[1] == "oauth":
    auth_options = {
        "auth_server_provider": provider,
        "auth": AuthSettings(
            issuer_url=f"http://127.0.0.1:{port}",
            resource_server_url=f"http://127.0.0.1:{port}/mcp",
            validate_token_resource=True,
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["read"]),
            revocation_options=RevocationOptions(enabled=True),
        ),
    }
server = MCPServer("peer", instructions="Call rows before query.", log_level="WARNING", **auth_options)


@server.tool()
def query(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return f"region {region}"


@server.tool()
def rows() -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text="Found 1 row.")], structured_content={"rows": ["ROW-7"]}
    )


@server.tool()
def screenshot() -> Image:
    return Image(data=base64.b64decode(PNG_BASE64), format="png")


@server.tool()
async def add_tool(context: Context) -> str:
    server.add_tool(lambda: "added", name="added")
    await context.notify_tools_changed()
    return "done"


@server.tool()
def expire_access_tokens() -> str:
    provider.access_tokens.clear()
    return f"{provider.refresh_count} refreshes"


if port:
    server.run("streamable-http", host="127.0.0.1", port=port)
else:
    server.run("stdio")
