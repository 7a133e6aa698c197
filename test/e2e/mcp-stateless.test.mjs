// MCP revision 2026-07-28, the detection of older servers, and the conversion of results.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { until } from "./support/gateway.mjs";
import {
  callTool,
  getServerStatus,
  getToolDescriptions,
  startMcpGateway,
  waitForState,
  waitForTool,
} from "./support/mcp-gateway.mjs";
import { PNG_BASE64, STATELESS_VERSION, startStatelessMock } from "./support/mcp-stateless-mock.mjs";
import { order } from "./support/tools.mjs";

const makeStdioServer = (mode) => ({
  command: process.execPath,
  args: [resolve(import.meta.dirname, "support/mcp-stateless-mock.mjs"), mode],
});

for (const transport of ["stdio", "HTTP"])
  test(`a server that rejects legacy requests works over ${transport}`, async (t) => {
    const mock =
      transport === "stdio" ? makeStdioServer("stateless") : { url: (await startStatelessMock(t)).url };
    const gateway = await startMcpGateway(t, { mock });
    const status = await waitForState(gateway, "mock", "ready");
    assert.deepEqual([status.protocolVersion, status.restarts], [STATELESS_VERSION, 0]);
    assert.ok(status.tools.includes("mock__query"), 'the page after the cursor "" is listed');
    assert.equal(status.tools.includes("mock__bad_header"), transport === "stdio");
    assert.equal(await callTool(gateway, "mock__query", { region: "Zürich" }), 'query {"region":"Zürich"}');
    assert.equal(await callTool(gateway, "mock__two_rounds"), "two_rounds {}");
    assert.match(await callTool(gateway, "mock__two_rounds", { forever: true }), /input_required 10 times/);
    assert.match(await callTool(gateway, "mock__elicit"), /incomplete.*requires elicitation\/create/);
    assert.match(await callTool(gateway, "mock__task"), /is unknown.*resultType "task"/s);
    await callTool(gateway, "mock__add_tool");
    await waitForTool(gateway, "mock", "added");
    assert.equal(await gateway.stop(), 0);
  });

test("servers that start slowly, exit on the probe or have no common version are told apart", async (t) => {
  const gateway = await startMcpGateway(t, {
    slow: makeStdioServer("slow-start"),
    legacy: makeStdioServer("exit-on-probe"),
    future: makeStdioServer("future"),
  });
  assert.equal(await callTool(gateway, "legacy__echo"), "legacy echo");
  for (const [name, version] of [
    ["slow", STATELESS_VERSION],
    ["legacy", "2025-03-26"],
  ]) {
    const { state, protocolVersion, restarts } = await getServerStatus(gateway, name);
    assert.deepEqual([state, protocolVersion, restarts], ["ready", version, 0], name);
  }
  assert.match(
    (await getServerStatus(gateway, "future")).error,
    /only the protocol versions \["2099-01-01"\]/,
  );
});

test("a server that was legacy at the last boot is detected again after its upgrade", async (t) => {
  const mock = await startStatelessMock(t);
  mock.intercept = (_, response, body) => {
    const { id, method } = JSON.parse(body || "{}");
    if (method !== "initialize")
      return response.writeHead(method?.startsWith("notifications/") ? 202 : 400).end();
    return response.end(JSON.stringify({ id, result: { protocolVersion: "2025-11-25", capabilities: {} } }));
  };
  const gateway = await startMcpGateway(t, { mock: { url: mock.url } });
  assert.equal((await waitForState(gateway, "mock", "ready")).protocolVersion, "2025-11-25");
  assert.equal(await gateway.stop(), 0);
  mock.intercept = () => false;
  await gateway.start();
  const { protocolVersion, restarts } = await waitForState(gateway, "mock", "ready");
  assert.deepEqual([protocolVersion, restarts], [STATELESS_VERSION, 0]);
});

test("over HTTP, an abort closes the stream, a subscription is renewed, and outdated headers are corrected", async (t) => {
  const mock = await startStatelessMock(t);
  const gateway = await startMcpGateway(t, { mock: { url: mock.url } });
  await gateway.client.send("main", order(["mock__hang", {}]));
  const { response } = await until(() => mock.findRequests("tools/call")[0]);
  await gateway.client.request("chat.abort", { sessionKey: "main" });
  await until(() => response.closed);

  mock.extraTools.push("unannounced");
  mock.findRequests("subscriptions/listen")[0].response.destroy();
  await waitForTool(gateway, "mock", "unannounced");

  mock.regionHeader = "Zone";
  assert.equal(await callTool(gateway, "mock__query", { region: "eu" }), 'query {"region":"eu"}');
  assert.equal(mock.findRequests("tools/call").length, 3);
  assert.deepEqual(
    mock.requests.filter(({ verb, id }) => verb !== "POST" || id === undefined),
    [],
  );
});

test("a broken stateless response is not resumed, and its call is not repeated", async (t) => {
  const mock = await startStatelessMock(t);
  const gateway = await startMcpGateway(t, { mock: { url: mock.url } });
  const answer = callTool(gateway, "mock__hang");
  const { response } = await until(() => mock.findRequests("tools/call")[0]);
  response.writeHead(200, { "content-type": "text/event-stream" }).end("id: 1\ndata:\n\n");
  assert.match(await answer, /is unknown/);
  assert.deepEqual([mock.findRequests("tools/call").length, mock.findRequests(undefined).length], [1, 0]);
});

test("without change notifications, a call refreshes a list whose ttlMs has expired", async (t) => {
  const mock = Object.assign(await startStatelessMock(t), { capabilities: { tools: {} }, ttlMs: 1 });
  const gateway = await startMcpGateway(t, { mock: { url: mock.url } });
  await callTool(gateway, "mock__add_tool");
  await until(async () => {
    await callTool(gateway, "mock__echo");
    return (await getServerStatus(gateway, "mock")).tools.includes("mock__added");
  });
  assert.equal(mock.findRequests("subscriptions/listen").length, 0);
});

test("structured content and an image reach the model, also after a crash", async (t) => {
  const gateway = await startMcpGateway(t, { mock: makeStdioServer("stateless") });
  assert.equal(await callTool(gateway, "mock__rows"), 'Found 1 row.\n{"rows":["ROW-7"]}');
  assert.match(await callTool(gateway, "mock__screenshot"), /\[image 1 of type image\/png\]/);
  const bytes = Buffer.from(PNG_BASE64, "base64");
  const digest = createHash("sha256").update(bytes).digest("hex");
  assert.deepEqual(readFileSync(join(gateway.state, "attachments", digest)), bytes);
  await gateway.client.turn("main", order(["mock__screenshot", {}]));
  await gateway.crash();
  await gateway.client.turn("main", "and now?");
  assert.ok(JSON.stringify(gateway.model.calls.at(-1).body).includes(`data:image/png;base64,${PNG_BASE64}`));
});

test("instructions reach the model only with their server's tools, also before the server is up", async (t) => {
  const mock = await startStatelessMock(t);
  const servers = { mock: { url: mock.url }, denied: { url: mock.url } };
  const gateway = await startMcpGateway(t, servers, { tools: { deny: ["denied__*"] } });
  const findInstructions = async () => {
    await gateway.client.turn("main", "hello");
    return getToolDescriptions(gateway).match(/server \w+ for all of its tools:\n.*/g);
  };
  const expected = ["server mock for all of its tools:\nCall rows before query."];
  assert.deepEqual(await findInstructions(), expected);
  assert.equal(await gateway.stop(), 0);
  mock.intercept = () => true;
  await gateway.start();
  assert.deepEqual(await findInstructions(), expected);
});
