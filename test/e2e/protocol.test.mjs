import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import Ajv from "ajv";
import { echo, hold, startGateway, textOf, times, until } from "./support/gateway.mjs";

const { definitions } = JSON.parse(
  readFileSync(
    new URL("../../node_modules/@openclaw/gateway-protocol/protocol.schema.json", import.meta.url),
  ),
);
const ajv = new Ajv({ strict: false });

/** Only what `name` refers to, since the whole schema takes long to compile. */
function definitionsOf(name, found = {}) {
  found[name] = definitions[name];
  for (const [, other] of JSON.stringify(found[name]).matchAll(/#\/definitions\/(\w+)/g))
    if (!found[other]) definitionsOf(other, found);
  return found;
}

const validators = {};
function assertFits(name, value) {
  validators[name] ??= ajv.compile({ definitions: definitionsOf(name), $ref: `#/definitions/${name}` });
  assert(
    validators[name](value),
    `${name}: ${JSON.stringify(validators[name].errors)} in ${JSON.stringify(value)}`,
  );
}

const deltasOf = (client) => client.events("chat", (event) => event.state === "delta");

/** Says something, reads a file, and answers. */
function useTool(call) {
  if (call.results.length > 0) return call.say("It is missing.");
  call.stream("Let me look at that file.");
  call.call("read", { path: "missing.txt" });
}

test("frames fit OpenClaw's published schema", async (t) => {
  const gateway = await startGateway(t, { script: useTool });
  const client = await gateway.connect({ caps: ["agent-events"] });
  await client.turn("main", "look");
  gateway.model.script = (call) => call.fail(400, "no");
  await client.turn("main", "fail");
  gateway.model.script = (call) => call.stream("half");
  await client.send("main", "abort");
  await client.event("chat", (event) => event.deltaText === "half");
  await client.request("sessions.abort", { key: "main" });

  assertFits("HelloOk", client.hello);
  for (const [name, method, params] of [
    ["AgentsListResult", "agents.list"],
    ["ModelsListResult", "models.list"],
    ["CommandsListResult", "commands.list"],
    ["SessionsCreateResult", "sessions.create", { key: "made", label: "Made" }],
    ["SessionsResolveResult", "sessions.resolve", { label: "Made" }],
    ["SessionsDeleteResult", "sessions.delete", { key: "made" }],
  ])
    assertFits(name, await client.request(method, params));
  assertFits("SessionRow", (await client.request("sessions.list")).sessions[0]);
  await assert.rejects(client.request("no.such"), {
    code: "INVALID_REQUEST",
    message: "unknown method: no.such",
  });
  await gateway.stop();

  assertFits("ShutdownEvent", await client.event("shutdown"));
  for (const [state, name] of Object.entries({
    delta: "ChatDeltaEvent",
    final: "ChatFinalEvent",
    error: "ChatErrorEvent",
    aborted: "ChatAbortedEvent",
  }))
    assertFits(name, await client.event("chat", (event) => event.state === state));
  assert.deepEqual(
    new Set(client.events("agent").map((event) => event.stream)),
    new Set(["lifecycle", "assistant", "tool"]),
  );
  // OpenClaw sends the session's key too, which its schema leaves out.
  for (const { sessionKey: _, ...event } of client.events("agent")) assertFits("AgentEvent", event);
  for (const frame of client.frames) assertFits(frame.type === "res" ? "ResponseFrame" : "EventFrame", frame);
  const numbers = client.frames.filter((frame) => frame.seq).map((frame) => frame.seq);
  assert.deepEqual(
    numbers,
    times(numbers.length, (index) => index + 1),
  );
});

test("every method and event is in the protocol's manual", async (t) => {
  const { client } = await startGateway(t);
  const manual = readFileSync(new URL("../../docs/protocol.md", import.meta.url), "utf8");
  const { methods, events } = client.hello.features;
  assert.deepEqual(
    [...methods, ...events].filter((name) => !manual.includes(`\`${name}\``)),
    [],
  );
});

test("agent and session events go only to those who asked", async (t) => {
  const gateway = await startGateway(t, { script: useTool });
  const watcher = await gateway.connect({ caps: ["tool-events"] });
  await watcher.request("sessions.subscribe");
  await gateway.client.turn("main", "look");
  await watcher.event("sessions.changed", (event) => event.phase === "end");
  assert.deepEqual(
    watcher.events("agent", (event) => event.stream === "tool").map(({ data }) => [data.phase, data.name]),
    [
      ["start", "read"],
      ["result", "read"],
    ],
  );
  assert.deepEqual([...gateway.client.events("agent"), ...gateway.client.events("sessions.changed")], []);
  assert.deepEqual(
    (await gateway.client.history("main")).map((message) => message.role),
    ["user", "assistant", "toolResult", "assistant"],
  );
});

test("the ACP bridge, which can only append, gets every step's text and a failure's notice", async (t) => {
  const gateway = await startGateway(t, { script: useTool });
  const bridge = await gateway.connect({ client: { id: "cli", displayName: "ACP", mode: "cli" } });
  assert.equal((await bridge.turn("main", "look")).text, "Let me look at that file.\n\nIt is missing.");
  gateway.model.script = (call) => call.fail(400, "the model is tired");
  await bridge.turn("main", "again");
  assert.match(textOf(deltasOf(bridge).at(-1).message), /the model is tired/);
});

test("a long answer in small pieces costs traffic in proportion to its length", async (t) => {
  const { client, model } = await startGateway(t, { script: hold });
  const ended = client.turn("main", "write a book");
  const call = await model.next();
  const piece = "0123456789".repeat(100);
  call.stream(piece);
  await until(() => deltasOf(client).length > 0);
  const started = performance.now();
  for (let index = 1; index < 1000; index++) {
    call.stream(piece);
    await client.request("health");
  }
  call.say();
  assert.equal((await ended).text, piece.repeat(1000));
  assert.equal(
    deltasOf(client)
      .map((delta) => delta.deltaText)
      .join(""),
    piece.repeat(1000),
  );
  const traffic = deltasOf(client).reduce((sum, delta) => sum + textOf(delta.message).length, 0);
  assert(traffic < 10e6 + 128 * (performance.now() - started), `${traffic} bytes`);
});

test("agent answers twice under one id, and agent.wait follows a merged run", async (t) => {
  const { client, model } = await startGateway(t, { script: hold });
  assert.equal((await client.request("agent", { message: "first", idempotencyKey: "a" })).status, "accepted");
  const first = await model.next();
  await client.send("main", "second", { idempotencyKey: "b", queueMode: "collect" });
  await client.send("main", "third", { idempotencyKey: "c", queueMode: "collect" });
  assert.equal((await client.request("agent.wait", { runId: "c", timeoutMs: 0 })).status, "timeout");
  const early = client.wait("c");
  first.say("one");
  (await model.next()).say("both");
  const ends = [await early, await client.wait("b"), await client.wait("c")];
  assert.deepEqual(
    ends.map((end) => end.text),
    ["both", "both", "both"],
  );
  const result = await until(() => client.frames.find((frame) => frame.payload?.result));
  assert.deepEqual(result.payload.result.payloads, [{ text: "one" }]);
  assert.equal(client.frames.filter((frame) => frame.id === result.id).length, 2);
});

test("history pages back without a gap", async (t) => {
  const { client } = await startGateway(t, { script: echo });
  for (let index = 0; index < 40; index++) await client.turn("main", `m${index}`);
  const all = await client.history("main");
  assert.equal(all.length, 80);
  for (const [cursor, next] of [
    ["before", "nextBefore"],
    ["offset", "nextOffset"],
  ]) {
    const pages = [await client.request("chat.history", { sessionKey: "main", limit: 35 })];
    while (pages[0].hasMore)
      pages.unshift(
        await client.request("chat.history", { sessionKey: "main", limit: 35, [cursor]: pages[0][next] }),
      );
    assert.deepEqual(
      pages.flatMap((page) => page.messages),
      all,
    );
  }
});

test("sessions are created, patched, listed, reset and deleted", async (t) => {
  const { client, model } = await startGateway(t, {
    config: { models: { providers: { mock: { models: [{ id: "scripted" }, { id: "other" }] } } } },
  });
  await client.request("sessions.create", { key: "work", label: "Café 100%", model: "other" });
  await client.turn("work", "hello");
  await client.turn("play", "hello", { model: "mock/other" });
  await client.request("sessions.patch", { key: "work", model: null, verboseLevel: "full" });
  await client.turn("work", "again");
  assert.deepEqual(
    model.calls.map((call) => call.body.model),
    ["other", "other", "scripted"],
  );

  const keys = async (params) =>
    (await client.request("sessions.list", params)).sessions.map((session) => session.key);
  assert.deepEqual(await keys({ search: "%" }), ["agent:main:work"]);
  assert.deepEqual((await keys()).sort(), ["agent:main:play", "agent:main:work"]);
  const { session } = await client.request("sessions.describe", { key: "work" });
  assert.deepEqual([session.label, session.verboseLevel, session.status], ["Café 100%", "full", "done"]);
  assert.notEqual((await client.request("sessions.reset", { key: "work" })).sessionId, session.sessionId);
  assert.deepEqual(await client.history("work"), []);
  assert.equal((await client.request("sessions.delete", { key: "work" })).deleted, true);
  assert.deepEqual(await keys(), ["agent:main:play"]);
});

test("/model takes only a model that a provider has", async (t) => {
  const open = { baseUrl: "http://127.0.0.1:1", api: "openai-completions" };
  const { client } = await startGateway(t, { config: { models: { providers: { open } } } });
  const choose = async (name) => (await client.turn("main", `/model ${name}`)).text;
  for (const name of ["nowhere/nothing", "mock/unlisted", "open/"])
    assert.equal(await choose(name), `No configured provider has the model ${name}. Model: mock/scripted`);
  for (const name of ["open/anything", "mock/scripted"]) assert.equal(await choose(name), `Model: ${name}`);
});

test("a bad request is refused by name, and nothing is stored", async (t) => {
  const { client } = await startGateway(t);
  for (const [params, message] of [
    [{ message: 7 }, /message must be/],
    [{ message: " " }, /must not be empty/],
    [{ idempotencyKey: "" }, /idempotencyKey/],
    [{ sessionKey: "agent:nobody:main" }, /no agent "nobody"/],
    [{ sessionKey: "" }, /session key/],
    [{ model: "nowhere/nothing" }, /nowhere/],
    [{ attachments: [{ content: "not base64!" }] }, /attachments\[0\]/],
  ])
    await assert.rejects(client.send("main", "hello", params), { code: "INVALID_REQUEST", message });
  await assert.rejects(
    client.request("sessions.patch", { key: "main", permissionMode: "read-only" }),
    /permissionMode/,
  );
  await assert.rejects(
    client.request("sessions.patch", { key: "main", thinkingLevel: "hard" }),
    /thinkingLevel must be/,
  );
  await assert.rejects(
    client.request("sessions.patch", { key: "main", model: "nowhere/nothing" }),
    /nowhere/,
  );
  assert.deepEqual((await client.request("sessions.list")).sessions, []);
});
