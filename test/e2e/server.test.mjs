import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import test from "node:test";
import { Client, createGateway, startGateway, times, until } from "./support/gateway.mjs";

/** Sends bytes, and resolves to all that comes back before the gateway hangs up. */
async function exchange({ port }, bytes) {
  const socket = connect(port, "127.0.0.1");
  socket.write(bytes);
  return Buffer.concat(await socket.toArray()).toString();
}

const statusOf = async (gateway, head) =>
  Number((await exchange(gateway, `${head}\r\nConnection: close\r\n\r\n`)).split(" ")[1]);

test("the first run makes a private state folder and a token, which stays out of the log", async (t) => {
  const gateway = await createGateway(t, { config: { gateway: { auth: null } } });
  gateway.spawn();
  await until(() => gateway.log.includes("is serving"));
  const file = join(gateway.state, "token");
  assert.deepEqual([statSync(gateway.state).mode & 0o777, statSync(file).mode & 0o777], [0o700, 0o600]);
  gateway.token = readFileSync(file, "utf8").trim();
  await gateway.crash();
  assert(!gateway.log.includes(gateway.token));
});

test("a bad config exits 78 with its file, line and key, and a busy port is named", async (t) => {
  const first = await startGateway(t);
  const gateway = await createGateway(t, { config: { gateway: { port: first.port } } });
  assert.match(
    (await gateway.cli(["gateway", "run"])).stderr,
    new RegExp(`cannot listen on port ${first.port}`),
  );
  writeFileSync(gateway.configFile, '{\n  gateway: { port: "eighty" },\n}');
  const { status, stderr } = await gateway.cli(["gateway", "run"]);
  assert.equal(status, 78);
  assert.match(stderr, /holdfast\.json:2: gateway\.port must be/);
});

test("wrong tokens are refused and then slowed, and the right one still gets in", async (t) => {
  const gateway = await startGateway(t);
  const codeFor = async (token) => {
    const client = await Client.open(gateway.url);
    const refusal = await client.handshake(token).catch((error) => error);
    assert.equal((await until(() => client.closed)).code, 1008);
    return refusal.details.code;
  };
  assert.equal(await codeFor(undefined), "AUTH_TOKEN_MISSING");
  assert.equal((await gateway.fetch("/metrics", { headers: { authorization: "" } })).status, 401);
  for (let guess = 0; guess < 10; guess++)
    assert.equal(await codeFor(`guess-${guess}`), "AUTH_TOKEN_MISMATCH");
  assert.equal(await codeFor("another"), "AUTH_RATE_LIMITED");
  assert.equal((await gateway.fetch("/metrics", { headers: { authorization: "Bearer no" } })).status, 429);
  assert.equal((await (await gateway.connect()).request("health")).ok, true);
});

test("a device's signature must cover this challenge and these scopes", async (t) => {
  const gateway = await startGateway(t);
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const raw = publicKey.export({ format: "jwk" }).x;
  const id = createHash("sha256").update(Buffer.from(raw, "base64url")).digest("hex");
  const attempt = async ({ scopes = "operator.admin", ...stale } = {}) => {
    const client = await Client.open(gateway.url);
    t.after(() => client.close());
    const { nonce, ts } = { ...client.challenge, ...stale };
    const signed = ["v3", id, "test", "test", "operator", scopes, ts, gateway.token, nonce, "linux", ""].join(
      "|",
    );
    const signature = sign(null, Buffer.from(signed), privateKey).toString("base64url");
    return client
      .handshake(gateway.token, { device: { id, publicKey: raw, signature, signedAt: ts, nonce } })
      .then(
        () => "ok",
        (error) => error.details.code,
      );
  };
  assert.equal(await attempt(), "ok");
  assert.equal(await attempt({ scopes: "operator.read" }), "DEVICE_AUTH_SIGNATURE_INVALID");
  assert.equal(await attempt({ nonce: "old" }), "DEVICE_AUTH_NONCE_MISMATCH");
  assert.equal(await attempt({ ts: 1 }), "DEVICE_AUTH_SIGNATURE_EXPIRED");
  await assert.rejects(gateway.connect({ minProtocol: 5, maxProtocol: 5 }), /protocol mismatch/);
});

test("scopes bound methods, and a turn gives its sender no more than it has", async (t) => {
  const gateway = await startGateway(t, {
    script: (call) =>
      call.results.length > 0 ? call.say(call.results[0]) : call.call("gateway", { action: "config.get" }),
  });
  const reader = await gateway.connect({ scopes: ["operator.read"] });
  await assert.rejects(reader.send("main", "hello"), /missing scope: operator\.write/);
  const writer = await gateway.connect({ scopes: ["operator.write"] });
  await assert.rejects(writer.request("gateway.restart.request"), /missing scope: operator\.admin/);
  assert.doesNotMatch((await writer.turn("theirs", "show the config")).text, /baseUrl/);
  const shown = (await gateway.client.turn("ours", "show the config")).text;
  assert.match(shown, /baseUrl/);
  assert(!shown.includes(gateway.token) && !shown.includes("mock-api-key"));
});

test("pages of other sites are refused", async (t) => {
  const gateway = await startGateway(t, {
    config: { gateway: { controlUi: { allowedOrigins: ["https://ui.example"] } } },
  });
  const own = `localhost:${gateway.port}`;
  for (const [host, origin, status] of [
    [own, `http://${own}`, 200],
    [own, "https://ui.example", 200],
    ["ui.example", "https://ui.example", 200],
    [own, "https://other.example", 403],
    [own, "http://localhost:1", 403],
    [own, "null", 403],
    ["other.example", "http://other.example", 403],
  ])
    assert.equal(
      await statusOf(gateway, `GET /healthz HTTP/1.1\r\nHost: ${host}\r\nOrigin: ${origin}`),
      status,
      `${host} ${origin}`,
    );
  await assert.rejects(Client.open(gateway.url, { origin: "https://other.example" }));
});

test("bad HTTP gets its status, and requests on one connection are answered in turn", async (t) => {
  const gateway = await startGateway(t);
  for (const [head, status] of [
    ["nonsense", 400],
    ["GET /no/such/page.txt HTTP/1.1", 404],
    ["DELETE /healthz HTTP/1.1", 405],
    ["GET /healthz HTTP/1.1\r\nContent-Length: 99999999999", 413],
    [`GET /healthz HTTP/1.1\r\nX: ${"x".repeat(100_000)}`, 431],
    [`GET /healthz HTTP/1.1${"\r\nX:".repeat(300)}`, 431],
    [`GET /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;${"x".repeat(100_000)}`, 400],
  ])
    assert.equal(await statusOf(gateway, head), status);
  const answers = await exchange(
    gateway,
    "HEAD /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\n\r\nGET /readyz HTTP/1.0\r\n\r\n",
  );
  assert.deepEqual(answers.match(/200 OK|"live"|"ready"/g), [
    "200 OK",
    "200 OK",
    '"live"',
    "200 OK",
    '"ready"',
  ]);
});

test("a malformed frame gets a clear error, and harms nobody else", async (t) => {
  const gateway = await startGateway(t);
  const client = await gateway.connect();
  const frames = [
    "{",
    "[]",
    '{"type":"req","id":"x"}',
    '{"type":"req","id":"x","method":"health","params":3}',
    "[".repeat(100_000),
  ];
  for (const frame of frames) client.socket.send(frame);
  await assert.rejects(client.send("main", "half an emoji \ud83d"), /invalid frame/);
  assert.equal(
    client.frames.filter((frame) => /^invalid frame/.test(frame.error?.message)).length,
    frames.length + 1,
  );
  client.socket.ping();
  await once(client.socket, "pong");

  const early = await Client.open(gateway.url);
  await assert.rejects(early.request("health"), /first request must be connect/);
  assert.equal((await gateway.client.turn("main", "fine")).text, "echo: fine");
});

test("running out of descriptors only delays new connections", async (t) => {
  const gateway = await startGateway(t);
  execFileSync("prlimit", ["--pid", String(gateway.child.pid), "--nofile=64:64"]);
  const sockets = times(100, () => connect(gateway.port, "127.0.0.1").on("error", () => {}));
  await until(() => /new connections have to wait/.test(gateway.log));
  assert.equal((await gateway.client.request("health")).ok, true);
  for (const socket of sockets) socket.destroy();
  assert.equal((await (await gateway.connect()).turn("main", "back")).text, "echo: back");
});
