// A server on the official TypeScript SDK: `server.mjs LEGACY_MODE [PORT]`. Without PORT it serves stdio.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { PNG_BASE64 } from "../../e2e/support/mcp-stateless-mock.mjs";

const require = createRequire(new URL("../../../build/integration/mcp/", import.meta.url));
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { createMcpHandler, McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const [legacyMode, port] = process.argv.slice(2);
const makeTextResult = (text) => ({ content: [{ type: "text", text }] });
let hasAddedTool = false;
let httpHandler;

function createMcpServer() {
  const server = new McpServer({ name: "peer", version: "1" }, { instructions: "Call rows before query." });
  const registerAddedTool = () => server.registerTool("added", {}, () => makeTextResult("added"));
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("query", { inputSchema }, ({ region }) => makeTextResult(`region ${region}`));
  server.registerTool("rows", { outputSchema: z.object({ rows: z.array(z.string()) }) }, () => ({
    ...makeTextResult("Found 1 row."),
    structuredContent: { rows: ["ROW-7"] },
  }));
  server.registerTool("screenshot", {}, () => ({
    content: [{ type: "image", mimeType: "image/png", data: PNG_BASE64 }],
  }));
  server.registerTool("add_tool", {}, () => {
    hasAddedTool = true;
    registerAddedTool();
    httpHandler?.notify.toolsChanged();
    return makeTextResult("done");
  });
  if (hasAddedTool) registerAddedTool();
  return server;
}

const options = legacyMode === "reject" ? { legacy: "reject" } : {};
if (port) {
  httpHandler = createMcpHandler(createMcpServer, options);
  createServer(toNodeHandler(httpHandler)).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(createMcpServer, options);
}
