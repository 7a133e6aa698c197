// Each limit of docs/limits.md, tried past its edge under a cap on memory.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import test from "node:test";
import { fakeTime, WITH_CLOCK } from "./support/clock.mjs";
import { Client, createGateway, echo, freePort, times, until, withDeadline } from "./support/gateway.mjs";

const MIB = 2 ** 20;
const MEMORY_CAP = 768 * MIB;
const RETRYABLE = { code: "UNAVAILABLE", retryable: true };
const ENDPOINT = { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } };

/** Its model holds the call for the message "hold". With `stillClock`, time moves only by `pass`. */
async function cappedGateway(t, { config, stillClock, script = echo } = {}) {
  const gateway = await createGateway(t, {
    config,
    script: (call) => call.prompt === "hold" || script(call),
  });
  if (stillClock) {
    const setTime = fakeTime(gateway, { TZ: "UTC" });
    let now = Date.parse("2030-01-01T00:00:00Z");
    const show = () => setTime(new Date(now).toISOString().slice(0, 19).replace("T", " "));
    show();
    gateway.pass = async (seconds) => {
      // While a timer is all but due, the event loop keeps looking at the clock.
      const timer = gateway.client.request("agent.wait", { runId: "none", timeoutMs: 1 });
      for (const method of ["sessions.list", "status"]) await gateway.client.request(method);
      now += seconds * 1000;
      show();
      await timer;
    };
  }
  await gateway.start();
  // AddressSanitizer maps terabytes.
  if (process.env.HOLDFAST_PRESET !== "sanitize")
    execFileSync("prlimit", ["--pid", String(gateway.child.pid), `--data=${MEMORY_CAP}`]);
  return gateway;
}

async function assertServes(gateway, client = gateway.client) {
  assert.equal((await client.turn("bystander", "still there?")).text, "echo: still there?");
  assert.doesNotMatch(gateway.log, /bad_alloc/);
}

/** A plain connection. `received` grows. */
async function rawSocket(t, { port }) {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  t.after(() => socket.destroy());
  socket.received = "";
  socket.setEncoding("latin1").on("data", (text) => {
    socket.received += text;
  });
  await once(socket, "connect");
  return socket;
}

const written = (socket, bytes) => withDeadline(new Promise((done) => socket.write(bytes, done)), "a write");

async function sendHead(t, gateway, head) {
  const socket = await rawSocket(t, gateway);
  await written(socket, `${head}\r\n\r\n`);
  return socket;
}

const statusOn = (socket) => until(() => Number(/^HTTP\/1.1 (\d{3})/.exec(socket.received)?.[1]));

/** Resolves when the gateway has read all of `bytes`, as part of a frame. */
async function sendPart(client, bytes) {
  client.socket.send(bytes, { fin: false, binary: false });
  client.socket.ping();
  const listening = new AbortController();
  const replies = ["pong", "close"].map((name) => once(client.socket, name, { signal: listening.signal }));
  await withDeadline(Promise.race(replies), "a pong");
  listening.abort();
}

/** Masking with zeros spares the test's own time. */
async function bulkClient(t, gateway) {
  const client = await Client.open(gateway.url, { generateMask: (mask) => mask.fill(0) });
  t.after(() => client.close());
  await client.handshake(gateway.token);
  return client;
}

const startOfRequest = (bytes) =>
  Buffer.from('{"type": "req", "id": "large", "method": "health", "params": {"pad": "'.padEnd(bytes, "x"));
const answerTo = (client, id) => client.frames.find((frame) => frame.id === id);
const connections = async (gateway) => (await gateway.client.request("status")).connections;

test("size, nesting and attachments are taken up to their limits, and refused past them", async (t) => {
  const gateway = await cappedGateway(t);
  const client = await bulkClient(t, gateway);
  const nested = (depth) => ({ deep: JSON.parse("[".repeat(depth - 2) + "]".repeat(depth - 2)) });
  await client.request("health", nested(64));
  await assert.rejects(client.request("health", nested(65)), /too deep/);

  const files = (count, bytes) => ({
    attachments: times(count, () => ({ content: Buffer.alloc(bytes, 1).toString("base64") })),
  });
  await assert.rejects(client.send("files", "a", files(17, 1)), /at most 16 attachments/);
  await assert.rejects(client.send("files", "b", files(1, 16 * MIB + 1)), /over the limit of 16 MiB/);
  await client.turn("files", "c", files(16, 1));
  await client.turn("files", "d", files(1, 16 * MIB));
  const stored = (await client.history("files")).filter((message) => message.role === "user");
  assert.deepEqual(
    stored.map(({ content }) => [content[0].text, content.length - 1]),
    [
      ["c", 16],
      ["d", 1],
    ],
  );

  client.socket.send(`${startOfRequest(25 * MIB - 3)}"}}`);
  assert.equal((await until(() => answerTo(client, "large"))).ok, true);
  await assert.rejects(client.send("main", "x".repeat(25 * MIB)), /at most 26214400 bytes/);
  assert.equal((await until(() => client.closed)).code, 1009);
  const early = await Client.open(gateway.url);
  await assert.rejects(early.handshake("x".repeat(100_000)), /at most 65536 bytes before the handshake/);
  await assertServes(gateway);
});

test("HTTP bodies and headers are taken up to their limits, and refused past them", async (t) => {
  const webhook = { secret: "webhook-secret-0123456789", url: `http://127.0.0.1:${await freePort()}/` };
  const gateway = await cappedGateway(t, { config: { ...ENDPOINT, channels: { webhook } } });
  const post = (path, bytes) =>
    `POST ${path} HTTP/1.1\r\nAuthorization: Bearer ${gateway.token}\r\n` +
    `Expect: 100-continue\r\nContent-Length: ${bytes}`;
  const get = (fields) => `GET /healthz HTTP/1.1${fields}`;
  for (const [head, status] of [
    [post("/v1/chat/completions", 25 * MIB), 100],
    [post("/v1/chat/completions", 25 * MIB + 1), 413],
    [post("/channels/webhook", 24 * MIB), 100],
    [post("/channels/webhook", 24 * MIB + 1), 413],
    [get("\r\nX: y".repeat(256)), 200],
    [get("\r\nX: y".repeat(257)), 431],
    [get(`\r\nX: ${"y".repeat(31 * 1024)}`), 200],
    [get(`\r\nX: ${"y".repeat(34 * 1024)}`), 431],
  ])
    assert.equal(await statusOn(await sendHead(t, gateway, head)), status, head.slice(0, 200));
  await assertServes(gateway);
});

test("a request's id, an idempotency key and a whole session key have 512 bytes", async (t) => {
  const gateway = await cappedGateway(t);
  const client = await gateway.connect();
  for (const bytes of [512, 513])
    client.socket.send(JSON.stringify({ type: "req", id: "i".repeat(bytes), method: "health" }));
  assert.equal((await until(() => answerTo(client, "i".repeat(512)))).ok, true);
  assert.match((await until(() => answerTo(client, "invalid"))).error.message, /1 to 512 bytes/);

  const session = (bytes) => "agent:main:".padEnd(bytes, "s");
  const key = (bytes) => ({ idempotencyKey: "k".repeat(bytes) });
  await assert.rejects(client.send(session(513), "a"), /session key has at most 512 bytes/);
  await assert.rejects(client.send(session(512), "b", key(513)), /idempotency key has 1 to 512 bytes/);
  await client.turn(session(512), "c", key(512));
  assert.deepEqual(await client.transcript(session(512)), ["user: c", "assistant: echo: c"]);
});

test("unfinished large requests share one bound, and small ones still get through", async (t) => {
  const gateway = await cappedGateway(t, { config: ENDPOINT });
  const start = startOfRequest(15 * MIB);
  const clients = await Promise.all(times(20, () => bulkClient(t, gateway)));
  for (const [index, client] of clients.entries()) {
    await sendPart(client, start);
    // A frame that stalls is dropped.
    for (const earlier of clients.slice(0, index)) await sendPart(earlier, "x");
  }
  const refused = clients.filter((client) => answerTo(client, "large"));
  assert.equal(refused.length, 3);
  const { code, retryable, message } = answerTo(refused[0], "large").error;
  assert.deepEqual({ code, retryable }, RETRYABLE);
  assert.match(message, /too many large requests/);

  const nameless = await bulkClient(t, gateway);
  await sendPart(nameless, '{"params":"'.padEnd(4 * MIB, "x"));
  assert.equal((await until(() => nameless.closed)).code, 1013);
  const post = `POST /v1/chat/completions HTTP/1.1\r\nAuthorization: Bearer ${gateway.token}\r\n`;
  for (const rest of [
    `Content-Length: ${4 * MIB}\r\n\r\n`,
    `Transfer-Encoding: chunked\r\n\r\n400000\r\n${"x".repeat(4 * MIB)}`,
  ]) {
    const socket = await rawSocket(t, gateway);
    socket.write(post + rest);
    await until(() => /^HTTP\/1.1 503.*Retry-After: 1.*too many large requests/s.test(socket.received));
  }
  await assertServes(gateway);

  // Whoever had room is answered, and its room goes to those who try again.
  for (const client of clients) client.socket.send('"}}');
  await until(() => clients.every((client) => answerTo(client, "large")));
  assert.equal(clients.filter((client) => answerTo(client, "large").ok).length, 17);
  assert.equal((await refused[0].request("health", { pad: "x".repeat(15 * MIB) })).ok, true);
});

test("bodies without the token have a bound of their own", async (t) => {
  const webhook = { secret: "webhook-secret-0123456789", url: `http://127.0.0.1:${await freePort()}/` };
  const gateway = await cappedGateway(t, { config: { channels: { webhook } } });
  const head = `POST /channels/webhook HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: ${24 * MIB}\r\n\r\n`;
  const sockets = await Promise.all(times(50, () => rawSocket(t, gateway)));
  for (const socket of sockets) socket.write(head);
  await until(() => sockets.every((socket) => socket.received));
  const invited = sockets.filter((socket) => socket.received.startsWith("HTTP/1.1 100"));
  assert.equal(invited.length, 5);
  assert.equal(sockets.filter((socket) => socket.received.startsWith("HTTP/1.1 503")).length, 45);
  for (const socket of invited) await written(socket, Buffer.alloc(24 * MIB - 1));
  assert.equal((await gateway.client.request("health", { pad: "x".repeat(20 * MIB) })).ok, true);
  await assertServes(gateway);
});

test("waiting messages are bounded in each session and in all, also after a crash", async (t) => {
  const gateway = await cappedGateway(t, {
    config: { models: { providers: { mock: { timeoutSeconds: 3600 } } } },
  });
  const client = await bulkClient(t, gateway);
  const accepted = { many: [], large: [] };
  const send = async (session, text) => accepted[session].push((await client.send(session, text)).runId);
  for (const session of ["many", "large"]) {
    await send(session, "hold");
    await gateway.model.next();
  }
  await Promise.all(times(100, () => send("many", "small")));
  await assert.rejects(send("many", "small"), { ...RETRYABLE, message: /already has 100 messages waiting/ });
  const large = "x".repeat(16 * MIB);
  for (let count = 0; count < 16; count++) await send("large", large);
  const crowded = { ...RETRYABLE, message: /no room for more waiting messages/ };
  await assert.rejects(send("large", "small"), crowded);
  await assert.rejects(send("large", large), crowded);
  await assertServes(gateway);

  await gateway.crash();
  for (const session of ["many", "large"]) await gateway.client.request("sessions.patch", { key: session });
  await assertServes(gateway);
  await assert.rejects(gateway.client.send("large", "more"), crowded);
  for (const [sessionKey, runs] of Object.entries(accepted))
    assert.deepEqual((await gateway.client.request("chat.abort", { sessionKey })).runIds.sort(), runs.sort());
  await gateway.client.send("large", "hold");
  assert.equal((await gateway.client.send("large", "room again")).status, "started");
});

test("past the cap on open requests, the next is refused and the open ones are answered", async (t) => {
  const gateway = await cappedGateway(t);
  const client = await gateway.connect();
  client.record = false;
  const { runId } = await client.send("main", "hold");
  const waits = times(16_384, () => client.wait(runId));
  await assert.rejects(client.request("health"), { ...RETRYABLE, message: /at most 16384 open requests/ });
  await assertServes(gateway);
  (await gateway.model.next()).say("at last");
  assert.deepEqual(new Set((await Promise.all(waits)).map((end) => end.text)), new Set(["at last"]));
  assert.equal((await client.request("health")).ok, true);
});

test("past the cap on unanswered bytes, the next request is read when one is answered", async (t) => {
  const gateway = await cappedGateway(t);
  const client = await bulkClient(t, gateway);
  const { runId } = await client.send("main", "hold");
  const pad = "x".repeat(16 * MIB);
  const order = [];
  const ask = (method, params) => client.request(method, params).then(() => order.push(method));
  const asked = [...times(4, () => ask("agent.wait", { runId, timeoutMs: 55_000, pad })), ask("health")];
  await until(() => client.socket.bufferedAmount === 0);
  await assertServes(gateway);
  assert.deepEqual(order, []);
  (await gateway.model.next()).say("at last");
  await Promise.all(asked);
  assert.equal(order[0], "agent.wait");
});

test("clients that stop reading are dropped, alone or together, and the others are served", async (t) => {
  const script = (call) => (call.prompt === "long" ? call.say("x".repeat(MIB)) : echo(call));
  const gateway = await cappedGateway(t, { script });
  gateway.client.record = false;
  await gateway.client.turn("main", "long");
  const stuck = await gateway.connect();
  stuck.socket.pause();
  for (const request of times(100, () => stuck.history("main"))) request.catch(() => {});
  await until(async () => (await connections(gateway)) === 1);
  assert.match(gateway.log, /dropped a client/);

  // No one of these reaches the limit for one client, and together they would pass the cap on memory.
  for (const reader of await Promise.all(times(60, () => gateway.connect()))) reader.socket.pause();
  for (let turn = 0; turn < 16; turn++)
    assert.equal((await gateway.client.turn(`session-${turn}`, "long")).text.length, MIB);
  assert((await connections(gateway)) < 30);
  await assertServes(gateway);
});

test(
  "the connection past the cap gets 503, while each other holds an unfinished frame",
  WITH_CLOCK,
  async (t) => {
    const gateway = await cappedGateway(t, { stillClock: true });
    const upgrade =
      "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    // It announces 16 MiB.
    const frame = Buffer.concat([
      Buffer.from("81ff000000000100000000000000", "hex"),
      Buffer.alloc(60_000, "x"),
    ]);
    const hold = async () => {
      const socket = await rawSocket(t, gateway);
      socket.write(upgrade);
      await once(socket, "data");
      await written(socket, frame);
      return socket;
    };
    const sockets = [];
    for (let batch = 0; batch < 63; batch++) sockets.push(...(await Promise.all(times(65, hold))));
    assert(sockets.every((socket) => socket.received.startsWith("HTTP/1.1 101")));
    const { received } = await hold();
    assert.match(received, /^HTTP\/1.1 503.*Retry-After: 1.*at most 4096 connections/s);
    await assertServes(gateway);

    await gateway.pass(10);
    await until(() => sockets.every((socket) => socket.destroyed));
    await assertServes(gateway, await gateway.connect());
  },
);

test("a client past its rate is refused until time has passed, and no other is", WITH_CLOCK, async (t) => {
  const gateway = await cappedGateway(t, { stillClock: true });
  const client = await gateway.connect();
  client.record = false;
  const socket = await rawSocket(t, gateway);
  socket.write(`${"HEAD /healthz HTTP/1.1\r\n\r\n".repeat(50_000)}GET /healthz HTTP/1.0\r\n\r\n`);
  await Promise.all(times(50_000, () => client.request("question.list")));
  await assert.rejects(client.send("main", "hello"), {
    ...RETRYABLE,
    message: /at most 50000 requests a second/,
  });
  await until(() => socket.destroyed);
  assert.equal(socket.received.match(/200 OK/g).length, 50_000);
  assert.match(socket.received.slice(-400), /429.*Retry-After: 1.*at most 50000 requests a second/s);
  assert.equal((await gateway.fetch("/healthz")).status, 200);
  await assertServes(gateway);

  await gateway.pass(1);
  assert.equal((await gateway.fetch("/healthz", { headers: { authorization: "" } })).status, 200);
  assert.deepEqual(await client.transcript("main"), []);
});

test("each deadline ends its connection on time, and a served client gets ticks", WITH_CLOCK, async (t) => {
  const script = (call) => (call.prompt === "long" ? call.say("x".repeat(4 * MIB)) : echo(call));
  const gateway = await cappedGateway(t, { stillClock: true, script });
  await gateway.client.turn("main", "long");
  const silent = await rawSocket(t, gateway);
  const challenged = await Client.open(gateway.url);
  const sender = await bulkClient(t, gateway);
  await sendPart(sender, startOfRequest(MIB));
  const reader = await gateway.connect();
  reader.socket.pause();
  // More than the kernel takes, and less than the limit in bytes.
  for (const request of times(10, () => reader.history("main"))) request.catch(() => {});

  await gateway.pass(9);
  await sendPart(challenged, "{");
  assert.deepEqual([silent.destroyed, challenged.closed], [false, undefined]);
  await gateway.pass(1);
  await until(() => silent.destroyed && challenged.closed);
  await gateway.pass(19);
  assert.deepEqual([await connections(gateway), gateway.client.events("tick")], [3, []]);
  await gateway.pass(1);
  await until(() => sender.closed);
  assert.equal((await gateway.client.event("tick")).ts, Date.parse("2030-01-01T00:00:30Z"));

  // The reader's 30 s began when its output first stuck, which the test cannot see.
  await until(async () => {
    await gateway.pass(30);
    return (await connections(gateway)) === 1;
  });
  assert.match(gateway.log, /dropped a client/);
  assert(gateway.client.events("tick").length > 1);
  await assertServes(gateway);
});

test("an idle HTTP connection ends after 75 s, and an unfinished body after 120 s", WITH_CLOCK, async (t) => {
  const gateway = await cappedGateway(t, { stillClock: true });
  const get = "GET /healthz HTTP/1.1";
  const idle = await sendHead(t, gateway, get);
  const slow = await sendHead(t, gateway, `${get}\r\nExpect: 100-continue\r\nContent-Length: 10`);
  assert.deepEqual([await statusOn(idle), await statusOn(slow)], [200, 100]);
  for (const [socket, seconds] of [
    [idle, 75],
    [slow, 120 - 75],
  ]) {
    await gateway.pass(seconds - 1);
    await assertServes(gateway);
    assert.equal(socket.destroyed, false);
    await gateway.pass(1);
    await until(() => socket.destroyed);
  }
});

test("a guesser waits for each verdict, until it has rested for a minute", WITH_CLOCK, async (t) => {
  const gateway = await cappedGateway(t, { stillClock: true });
  const guess = () => sendHead(t, gateway, "GET /metrics HTTP/1.1\r\nAuthorization: Bearer wrong");
  for (let count = 0; count < 10; count++) assert.equal(await statusOn(await guess()), 401);
  const slowed = await guess();
  await assertServes(gateway);
  assert.equal(slowed.received, "");
  await gateway.pass(1);
  assert.equal(await statusOn(slowed), 429);
  await gateway.pass(59);
  assert.equal(await statusOn(await guess()), 401);
});
