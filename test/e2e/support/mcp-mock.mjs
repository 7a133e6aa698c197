// A small MCP server that misbehaves on request. As a program it serves stdio: `mcp-mock.mjs LOG [GATE]` appends
// what it receives to LOG, answers nothing until the file GATE exists, and ignores the end of its input.
import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { until } from "./wait.mjs";

const names = ["echo", "look", "grow", "hang", "die", "env", "odd name!"];

/** `reply` takes what belongs to this request, and `announce` what belongs to none. */
function serve({ id, method, params }, { tools, reply, announce }) {
  const answer = (result) => reply({ jsonrpc: "2.0", id, result });
  const say = (text) => answer({ content: [{ type: "text", text }] });
  if (method === "initialize") answer({ protocolVersion: "2025-06-18", capabilities: { tools: {} } });
  if (method === "tools/list") {
    const from = Number(params.cursor ?? 0);
    const page = tools.slice(from, from + 3).map((name) => ({
      name,
      inputSchema: { type: "object" },
      annotations: { readOnlyHint: name === "look" },
    }));
    answer({ tools: page, nextCursor: from + 3 < tools.length ? String(from + 3) : undefined });
  }
  if (method !== "tools/call" || params.name === "hang" || params.arguments.hang) return;
  if (params.name === "die") process.exit(7);
  if (params.name === "grow") {
    tools.push("grown");
    announce({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  }
  if (params.arguments.refuse) reply({ jsonrpc: "2.0", id, error: { code: -32602, message: "refused" } });
  else say(params.name === "env" ? JSON.stringify(process.env) : `${params.name} ${params.arguments.text}`);
}

/** Serves `/mcp/` on loopback. Changing `session` forgets the client; a call with `cut` must be resumed. */
export async function startHttpMock(t) {
  const mock = { session: "first", received: [], tools: [...names] };
  const event = (message) => `data: ${JSON.stringify(message)}\n\n`;
  const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
  let withheld;
  const server = createServer(async (request, response) => {
    if (request.url !== "/mcp/") return response.writeHead(307, { location: "/mcp/" }).end();
    const message = JSON.parse((await request.toArray()).join("") || "{}");
    if (message.method !== "initialize" && request.headers["mcp-session-id"] !== mock.session)
      return response.writeHead(404).end();
    mock.received.push({
      ...message,
      verb: request.method,
      headers: request.headers,
      time: performance.now(),
    });
    if (request.headers["last-event-id"] === "cut") return stream(response).end(event(withheld));
    if (request.method === "GET") {
      mock.listener = stream(response);
      return response.flushHeaders();
    }
    if (message.id === undefined) return response.writeHead(202).end();
    const reply = (answer) => {
      withheld = answer;
      const { cut, retry = "" } = message.params.arguments ?? {};
      if (cut) return stream(response).end(`id: cut\nretry: ${retry}\ndata:\n\n`);
      if (message.params.arguments?.drop) return response.destroy();
      response
        .writeHead(200, { "content-type": "application/json", "mcp-session-id": mock.session })
        .end(JSON.stringify(answer));
    };
    serve(message, { tools: mock.tools, reply, announce: (news) => mock.listener.write(event(news)) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  mock.url = `http://127.0.0.1:${server.address().port}/mcp/`;
  return mock;
}

if (process.argv[1] === import.meta.filename) {
  const [log, gate] = process.argv.slice(2);
  const send = (message) => console.log(JSON.stringify(message));
  appendFileSync(log, `${JSON.stringify({ method: "started", pid: process.pid })}\n`);
  process.stdout.on("error", () => {});
  setTimeout(() => {}, 300_000);
  console.log("a banner that is not JSON");
  if (gate) await until(() => existsSync(gate));
  send({ jsonrpc: "2.0", id: "are-you-there", method: "ping" });
  for await (const line of createInterface(process.stdin)) {
    appendFileSync(log, `${line}\n`);
    serve(JSON.parse(line), { tools: names, reply: send, announce: send });
  }
}
