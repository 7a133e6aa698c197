// An MCP server that validates requests against revision 2026-07-28. As a program it serves stdio:
// `mcp-stateless-mock.mjs MODE`, where MODE is "stateless", "slow-start", "future" or "exit-on-probe".
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

export const STATELESS_VERSION = "2026-07-28";
export const PNG_BASE64 =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const META_PREFIX = "io.modelcontextprotocol/";

const makeTextResult = (text) => ({ content: [{ type: "text", text }] });
const makeTool = (name, properties = {}) => ({ name, inputSchema: { type: "object", properties } });

class StatelessServer {
  version = STATELESS_VERSION;
  capabilities = { tools: { listChanged: true } };
  ttlMs = 0;
  regionHeader = "Region";
  extraTools = [];
  /** Sends a notification on the active subscription, if there is one. */
  notify;

  listTools({ cursor }) {
    if (cursor === undefined)
      return { tools: ["echo", "rows", "screenshot", "hang"].map((name) => makeTool(name)), nextCursor: "" };
    const tools = [
      ...["add_tool", "two_rounds", "elicit", "task", ...this.extraTools].map((name) => makeTool(name)),
      makeTool("query", { region: { type: "string", "x-mcp-header": this.regionHeader } }),
      makeTool("bad_header", { ratio: { type: "number", "x-mcp-header": "Ratio" } }),
    ];
    return { tools };
  }

  callTool({ name, arguments: input, requestState }) {
    if (name === "hang") return undefined;
    if (name === "rows") return { ...makeTextResult("Found 1 row."), structuredContent: { rows: ["ROW-7"] } };
    if (name === "screenshot")
      return {
        content: [{ type: "image", mimeType: "image/png", data: PNG_BASE64 }],
        structuredContent: input.caption,
      };
    if (name === "task") return { resultType: "task" };
    if (name === "elicit")
      return { resultType: "input_required", inputRequests: { name: { method: "elicitation/create" } } };
    if (name === "two_rounds" && (requestState !== "opaque state" || input.forever))
      return { resultType: "input_required", requestState: "opaque state" };
    if (name === "add_tool") {
      this.extraTools.push("added");
      this.notify?.("notifications/tools/list_changed");
    }
    return makeTextResult(`${name} ${JSON.stringify(input)}`);
  }

  handle({ id, method, params }, send) {
    if (id === undefined) return;
    const respond = (result) =>
      result && send({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result } });
    const meta = params?._meta ?? {};
    if (meta[`${META_PREFIX}protocolVersion`] !== this.version || !meta[`${META_PREFIX}clientCapabilities`]) {
      const error = { code: -32022, message: "Unsupported version", data: { supported: [this.version] } };
      return send({ jsonrpc: "2.0", id, error });
    }
    const { version, capabilities, ttlMs } = this;
    if (method === "server/discover")
      respond({ supportedVersions: [version], capabilities, instructions: "Call rows before query." });
    if (method === "tools/list") respond({ ...this.listTools(params), ttlMs });
    if (method === "tools/call") respond(this.callTool(params));
    if (method === "subscriptions/listen" && params.notifications.toolsListChanged) {
      const _meta = { [`${META_PREFIX}subscriptionId`]: id };
      this.notify = (name) => send({ jsonrpc: "2.0", method: name, params: { _meta } });
      this.notify("notifications/subscriptions/acknowledged");
    }
  }

  hasMatchingHeaders({ method, params }, headers) {
    const decode = (value) =>
      value?.replace(/^=\?base64\?(.*)\?=$/, (_, data) => Buffer.from(data, "base64").toString());
    return (
      headers["mcp-protocol-version"] === params._meta?.[`${META_PREFIX}protocolVersion`] &&
      headers["mcp-method"] === method &&
      decode(headers["mcp-name"]) === params.name &&
      decode(headers[`mcp-param-${this.regionHeader.toLowerCase()}`]) === params.arguments?.region
    );
  }
}

/** Serves `/mcp` on loopback. `intercept(request, response, body)` handles a request by returning a truthy value. */
export async function startStatelessMock(t) {
  const mock = Object.assign(new StatelessServer(), { requests: [], intercept: () => false });
  mock.findRequests = (method) => mock.requests.filter((request) => request.method === method);
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (mock.intercept(request, response, body)) return;
    if (request.url !== "/mcp") return response.writeHead(404).end();
    const message = JSON.parse(body || "{}");
    mock.requests.push({ ...message, verb: request.method, headers: request.headers, response });
    if (request.method !== "POST") return response.writeHead(405).end();
    const sendJson = (reply) =>
      response
        .writeHead(reply.error ? 400 : 200, { "content-type": "application/json" })
        .end(JSON.stringify(reply));
    if (!mock.hasMatchingHeaders(message, request.headers))
      return sendJson({
        jsonrpc: "2.0",
        id: message.id,
        error: { code: -32020, message: "Header mismatch" },
      });
    if (message.method !== "subscriptions/listen") return mock.handle(message, sendJson);
    response.writeHead(200, { "content-type": "text/event-stream" });
    mock.handle(message, (event) => response.write(`data: ${JSON.stringify(event)}\n\n`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  mock.origin = `http://127.0.0.1:${server.address().port}`;
  mock.url = `${mock.origin}/mcp`;
  return mock;
}

if (process.argv[1] === import.meta.filename) {
  const mode = process.argv[2];
  const server = new StatelessServer();
  if (mode === "future") server.version = "2099-01-01";
  const send = (message) => console.log(JSON.stringify(message));
  const backlog = [];
  let isStarted = mode !== "slow-start";
  for await (const line of createInterface(process.stdin)) {
    const message = JSON.parse(line);
    if (mode === "exit-on-probe") {
      const result = {
        initialize: { protocolVersion: "2025-03-26", capabilities: { tools: {} } },
        "tools/list": { tools: [makeTool("echo")], nextCursor: "" },
        "tools/call": makeTextResult("legacy echo"),
      }[message.method];
      if (result) send({ jsonrpc: "2.0", id: message.id, result });
      else if (message.id !== undefined) process.exit(1);
      continue;
    }
    // A slow start lasts until the client has given up waiting for `server/discover` alone.
    isStarted ||= message.method === "initialize";
    backlog.push(message);
    if (isStarted) for (const request of backlog.splice(0)) server.handle(request, send);
  }
}
