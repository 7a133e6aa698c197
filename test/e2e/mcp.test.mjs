import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { createGateway, freePort, until } from "./support/gateway.mjs";
import { startHttpMock } from "./support/mcp-mock.mjs";
import { hasEnded, obey, order, use } from "./support/tools.mjs";

const support = (name) => resolve(import.meta.dirname, "support", name);
const official = (name) =>
  resolve(import.meta.dirname, `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const NOTICE = /outcome of a call to \S+ is unknown.*Please resend your request\.$/s;

async function start(t, servers, options) {
  const gateway = await createGateway(t, { script: obey, ...options });
  const log = join(gateway.dir, "mock.log");
  const gate = join(gateway.dir, "gate");
  writeFileSync(log, "");
  writeFileSync(gate, "");
  const mock = { command: process.execPath, args: [support("mcp-mock.mjs"), log, gate] };
  gateway.configure({ mcp: { servers: servers(mock, gateway) } });
  await gateway.start();
  return Object.assign(gateway, {
    gate,
    use: (tool, args = {}) => use(gateway, tool, args, randomUUID()),
    begin: async (tool, args = {}) => (await gateway.client.send("main", order([tool, args]))).runId,
    servers: async () => (await gateway.client.request("status")).mcp,
    messages: () => readFileSync(log, "utf8").split("\n").slice(0, -1).map(JSON.parse),
    received: (method) => gateway.messages().filter((message) => message.method === method),
  });
}

test("the official servers work through a first turn, over stdio", async (t) => {
  const gateway = await start(t, (_, { workspace }) => ({
    everything: { command: "node", args: [official("everything")] },
    files: { command: "node", args: [official("filesystem"), workspace] },
  }));
  assert.match(await gateway.use("everything__get-sum", { a: 2, b: 0.5 }), /is 2\.5/);
  assert.match(await gateway.use("everything__get-tiny-image"), /\[image 1 of type image\/png\]/);
  const path = join(gateway.workspace, "a.txt");
  await gateway.use("files__write_file", { path, content: "héllo" });
  assert.equal(readFileSync(path, "utf8"), "héllo");
  assert.equal(await gateway.use("files__read_text_file", { path, head: null }), "héllo");
  assert.match(await gateway.use("files__read_text_file", { path: gateway.configFile }), /Access denied/);
});

test("the official server works over HTTP, from a script", async (t) => {
  const PORT = await freePort();
  const server = spawn(
    process.execPath,
    ["--import", support("loopback-only.mjs"), official("everything"), "streamableHttp"],
    { env: { PORT }, stdio: "ignore" },
  );
  t.after(() => server.kill("SIGKILL"));
  const url = `http://127.0.0.1:${PORT}/mcp`;
  await until(() => fetch(url).catch(() => false));
  const gateway = await start(t, () => ({ everything: { url, transport: "streamable-http" } }), {
    config: { tools: { codeMode: { enabled: true, timeoutMs: 60_000 } } },
  });
  const code =
    "return Promise.all([everything__echo({ message: 'hi' }), everything__get_sum({ a: 1, b: 2 })])";
  assert.deepEqual(JSON.parse(await gateway.use("exec", { code })).value, [
    "Echo: hi",
    "The sum of 1 and 2 is 3.",
  ]);
});

test("tools are paged, renamed, filtered and followed, and a server gets only its own secrets", async (t) => {
  const gateway = await start(
    t,
    (mock) => ({
      mock: { ...mock, env: { OWN_TOKEN: "meant-for-the-server" }, toolFilter: { exclude: ["die"] } },
      missing: { command: "no-such-program" },
      old: { url: "http://127.0.0.1/sse", transport: "sse" },
    }),
    { env: { OPENAI_API_KEY: "sk-not-for-children", PLAIN: "plain" } },
  );
  const env = JSON.parse(await gateway.use("mock__env"));
  assert.deepEqual(
    [env.OWN_TOKEN, env.PLAIN, env.OPENAI_API_KEY, env.HOLDFAST_STATE_DIR],
    ["meant-for-the-server", "plain", undefined, undefined],
  );
  const [missing, mock, old] = await gateway.servers();
  assert.match(missing.error, /cannot start no-such-program/);
  assert.deepEqual([mock.state, mock.tools.length, old.state], ["ready", 6, "misconfigured"]);
  assert.equal(await gateway.use(mock.tools.at(-1), { text: "x" }), "odd name! x");
  assert.match(await gateway.use("mock__echo", { refuse: true }), /error -32602: refused/);
  assert.ok(gateway.messages().some((message) => message.id === "are-you-there" && message.result));

  await gateway.use("mock__grow");
  await until(async () => (await gateway.servers())[1].tools.includes("mock__grown"));
  assert.equal(await gateway.use("mock__grown", { text: "up" }), "grown up");
});

test("a timeout cancels the call, and fails the turn closed unless the tool is replay-safe", async (t) => {
  const gateway = await start(t, (mock) => ({
    wary: { ...mock, requestTimeoutMs: 200 },
    trusted: { ...mock, requestTimeoutMs: 200, trustReadOnlyHints: true },
  }));
  assert.match(await gateway.use("wary__look", { hang: true }), NOTICE);
  assert.match(await gateway.use("trusted__hang"), NOTICE);
  assert.match(await gateway.use("trusted__look", { hang: true }), /^The call failed.*within 200 ms/);
  await until(() => gateway.received("notifications/cancelled").length === 3);
});

test("an abort cancels the call, and a server that dies is started again", async (t) => {
  const gateway = await start(t, (mock) => ({ mock }));
  await gateway.begin("mock__hang");
  const { id } = await until(() => gateway.received("tools/call")[0]);
  await gateway.client.request("chat.abort", { sessionKey: "main" });
  assert.equal((await until(() => gateway.received("notifications/cancelled")[0])).params.requestId, id);

  for (const pause of [500, 1000]) {
    const notice = await gateway.use("mock__die");
    assert.match(notice, NOTICE);
    assert.match(notice, /exit status 7/);
    await until(() => gateway.log.includes(`tried again in ${pause} ms`));
    assert.equal(await gateway.use("mock__echo", { text: "back" }), "echo back");
  }
  assert.equal((await gateway.servers())[0].restarts, 2);
});

test("after a crash, a replay-safe call waits for its server and an opaque one gets the notice", async (t) => {
  const gateway = await start(t, (mock) => ({ mock: { ...mock, replaySafe: ["look"] } }));
  const opaque = await gateway.begin("mock__hang");
  await gateway.client.send("other", order(["mock__look", { hang: true }]));
  await until(() => gateway.received("tools/call").length === 2);
  const memory = join(gateway.state, "mcp");
  await until(() => existsSync(memory) && readdirSync(memory).some((name) => name.endsWith(".json")));
  rmSync(gateway.gate);
  await gateway.crash();
  await until(() => hasEnded(gateway.received("started")[0].pid), "the old server to end with its gateway");

  assert.match((await gateway.client.wait(opaque)).text, NOTICE);
  assert.match(await gateway.use("ls", { path: "nowhere" }), /nowhere/);
  assert.ok(gateway.model.calls.at(-1).toolNames.includes("mock__echo"));
  assert.equal((await gateway.servers())[0].state, "starting");
  writeFileSync(gateway.gate, "");
  assert.equal((await until(() => gateway.received("tools/call")[2])).params.name, "look");
});

test("the breaker holds servers back, and a restart in place leaves none behind", async (t) => {
  const gateway = await start(t, (mock) => ({ mock }));
  await gateway.use("mock__echo");
  await gateway.restart();
  await until(() => hasEnded(gateway.received("started")[0].pid));
  for (let count = 0; count < 3; count++) await gateway.crash();
  assert.match(await gateway.use("mock__echo"), /not run.*held back/);
  assert.equal((await gateway.servers())[0].state, "held");
});

test("over HTTP, a broken stream is resumed, a lost session is renewed, and no call is sent twice", async (t) => {
  const mock = await startHttpMock(t);
  const gateway = await start(t, () => ({
    web: { url: mock.url, headers: { Authorization: "Bearer for-web" } },
  }));
  const calls = () => mock.received.filter((message) => message.method === "tools/call");
  assert.equal(await gateway.use("web__echo", { text: "whole", cut: true }), "echo whole");
  assert.equal(calls()[0].headers.authorization, "Bearer for-web");
  assert.equal(calls()[0].headers["mcp-protocol-version"], "2025-06-18");
  await until(() => mock.listener);
  await gateway.use("web__grow");
  await until(async () => (await gateway.servers())[0].tools.includes("web__grown"));
  mock.session = "second";
  assert.equal(await gateway.use("web__echo", { text: "again" }), "echo again");
  assert.match(await gateway.use("web__echo", { drop: true }), NOTICE);
  assert.equal(calls().length, 4);
  assert.equal(await gateway.stop(), 0);
});

test("over HTTP, a stream is resumed no earlier than its retry field allows", async (t) => {
  const mock = await startHttpMock(t);
  const gateway = await start(t, () => ({ web: { url: mock.url } }));
  assert.equal(await gateway.use("web__echo", { text: "late", cut: true, retry: 2500 }), "echo late");
  const call = mock.received.find((message) => message.method === "tools/call");
  const resumption = mock.received.find((message) => message.headers["last-event-id"]);
  assert.ok(resumption.time - call.time >= 2500, `resumed after ${resumption.time - call.time} ms`);
});

test("a server that ignores server/discover connects without a timeout, and is not probed at the next boot", async (t) => {
  const gateway = await start(t, (mock) => ({ mock: { ...mock, connectionTimeoutMs: 600_000 } }));
  assert.equal(await gateway.use("mock__echo", { text: "first" }), "echo first");
  assert.deepEqual(
    [gateway.received("started").length, gateway.received("notifications/cancelled")],
    [1, []],
  );
  await gateway.restart();
  assert.equal(await gateway.use("mock__echo", { text: "second" }), "echo second");
  assert.equal(gateway.received("server/discover").length, 1);
});
