// What a turn does when its provider misbehaves.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, echo, hold, startGateway, textOf, until } from "./support/gateway.mjs";

const provider = (settings) => ({ models: { providers: { mock: settings } } });

test("a stream that ends early is retried, and the new text replaces the old", async (t) => {
  const { client, model } = await startGateway(t, { script: hold });
  const turn = client.turn("main", "hello");
  for (const [text, cut] of [
    ["first try", (call) => call.response.end()],
    ["second try", (call) => call.hangUp()],
    ["third try", (call) => call.say(" is whole")],
  ]) {
    const call = await model.next();
    call.stream(text);
    await client.event("chat", (event) => textOf(event.message) === text);
    cut(call);
  }
  assert.equal((await turn).text, "third try is whole");
  assert.deepEqual(await client.transcript("main"), ["user: hello", "assistant: third try is whole"]);
});

test("a finish reason ends the answer even if the stream then stays open", async (t) => {
  const ending = { choices: [{ delta: { content: "whole" }, finish_reason: "stop" }] };
  const script = (call) => call.response.writeHead(200).write(`data: ${JSON.stringify(ending)}\n\n`);
  const { client, model } = await startGateway(t, { script });
  assert.equal((await client.turn("main", "hello")).text, "whole");
  assert.equal(model.calls.length, 1);
});

test("Retry-After is honoured, and the connection is kept", async (t) => {
  const { client, model } = await startGateway(t, { script: hold });
  const turn = client.turn("main", "hello");
  const first = await model.next();
  const { socket } = first.response;
  const refusedAt = performance.now();
  first.fail(429, "slow down", { "retry-after": "1" });
  const second = await model.next();
  assert.ok(performance.now() - refusedAt >= 1000);
  assert.equal(second.response.socket, socket);
  second.say("now");
  assert.equal((await turn).text, "now");
});

test("a failure names its cause but not the key, and the session goes on", async (t) => {
  const gateway = await startGateway(t, {
    script: (call) => call.fail(401, `bad ${call.headers.authorization}`),
  });
  const { client, model } = gateway;
  assert.match(
    (await client.turn("main", "a")).text,
    /mock\/scripted did not accept the API key \(HTTP 401\): bad Bearer \[redacted\]/,
  );
  assert.equal(model.calls.length, 1);
  assert.doesNotMatch(gateway.log, /mock-api-key/);

  model.script = (call) => call.fail(503, "down for repairs", { "retry-after": "0" });
  assert.match((await client.turn("main", "b")).text, /HTTP 503\): down for repairs/);
  assert.equal(model.calls.length, 1 + 4);

  model.script = echo;
  assert.equal((await client.turn("main", "c")).text, "echo: c");
});

test("a provider that accepts the request and sends nothing does not hold up a stop", async (t) => {
  const gateway = await startGateway(t, { script: hold, config: provider({ timeoutSeconds: 1 }) });
  const { runId } = await gateway.client.send("main", "hello");
  await gateway.model.next();
  assert.equal(await gateway.stop(), 0);
  assert.equal(gateway.model.calls.length, 2);
  await gateway.start();
  assert.match((await gateway.client.wait(runId)).text, /timed out: the server sent nothing for 1 s/);
});

test("an abort hangs up on the provider", async (t) => {
  const { client, model } = await startGateway(t, { script: hold });
  await client.send("main", "hello");
  const call = await model.next();
  await client.request("chat.abort", { sessionKey: "main" });
  await until(() => call.abandoned);
});

test("a fallback answers during an outage, but not for a session that names its own model", async (t) => {
  const config = {
    ...provider({ models: [{ id: "scripted" }, { id: "spare" }, { id: "chosen" }] }),
    agents: { defaults: { model: { fallbacks: ["mock/spare"] } } },
  };
  const script = (call) =>
    call.body.model === "spare" ? call.say("spare") : call.fail(429, "later", { "retry-after": "3600" });
  const { client, model } = await startGateway(t, { script, config });
  assert.equal((await client.turn("main", "a")).text, "spare");
  assert.equal((await client.turn("main", "b")).text, "spare");
  await client.request("sessions.patch", { key: "main", model: "mock/chosen" });
  assert.match((await client.turn("main", "c")).text, /mock\/chosen is rate limited .* asks to wait 1h/);
  assert.deepEqual(
    model.calls.map((call) => call.body.model),
    ["scripted", "spare", "spare", "chosen"],
  );
});

test("a turn resumes on a server that takes only one system message", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { runId } = await gateway.client.send("main", "hello");
  await gateway.model.next();
  gateway.model.script = (call) =>
    call.texts("system").length > 1
      ? call.fail(500, "System message must be at the beginning.")
      : call.say("resumed");
  await gateway.crash();
  assert.equal((await gateway.client.wait(runId)).text, "resumed");
});

test("TLS works with a trusted certificate, and nothing is sent without one", async (t) => {
  const gateway = await createGateway(t);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(gateway.dir, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (...exchange) =>
    gateway.model.server.emit("request", ...exchange),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  gateway.configure(provider({ baseUrl: `https://127.0.0.1:${server.address().port}/v1` }));

  await gateway.start();
  assert.match((await gateway.client.turn("main", "a")).text, /certificate that is not trusted/);
  assert.equal(gateway.model.calls.length, 0);

  gateway.env.SSL_CERT_FILE = cert;
  await gateway.crash();
  const long = "x".repeat(300_000);
  assert.equal((await gateway.client.turn("main", long)).text, `echo: ${long}`);
});

test("without a provider, the demo says what it is and runs a command", async (t) => {
  const config = {
    models: null,
    agents: { defaults: { model: null } },
    tools: { exec: { security: "full", ask: "off" } },
  };
  const { client } = await startGateway(t, { config });
  await client.send("slow", "hello");
  await client.event(
    "chat",
    (event) => event.state === "delta" && /not a language model/.test(textOf(event.message)),
  );
  assert.match((await client.turn("main", "run: echo $((6 * 7))")).text, /^The command printed:\s+42/);
});
