// An HTTP/2 connection whose packets are dropped without a reset, as after a change of network.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createSecureServer } from "node:http2";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { createChat, Telegram } from "./support/chat/chat.mjs";
import { fakeTime, WITH_CLOCK } from "./support/clock.mjs";
import { createGateway, until } from "./support/gateway.mjs";

/** Serves `backend`'s requests over HTTP/2, behind a TCP relay that can discard the open connections' data. */
async function startHttp2Relay(t, gateway, backend) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(gateway.dir, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  gateway.env.SSL_CERT_FILE = cert;
  const server = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, (...exchange) =>
    backend.emit("request", ...exchange),
  );
  const connections = [];
  const relay = createServer((client) => {
    const upstream = connect(server.address().port, "127.0.0.1");
    for (const socket of [client, upstream]) socket.on("error", () => {});
    client.pipe(upstream).pipe(client);
    connections.push({ client, upstream });
  });
  for (const listener of [server, relay]) await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    for (const socket of connections.flatMap(Object.values)) socket.destroy();
    for (const listener of [server, relay]) listener.close();
  });
  return {
    url: `https://127.0.0.1:${relay.address().port}`,
    connections,
    discardData() {
      for (const socket of connections.flatMap(Object.values)) socket.unpipe().resume();
    },
  };
}

test("a model call that times out is retried on a new connection", async (t) => {
  const gateway = await createGateway(t);
  const relay = await startHttp2Relay(t, gateway, gateway.model.server);
  gateway.configure({ models: { providers: { mock: { baseUrl: `${relay.url}/v1`, timeoutSeconds: 2 } } } });
  await gateway.start();
  for (const text of ["a", "b"])
    assert.equal((await gateway.client.turn("main", text)).text, `echo: ${text}`);
  assert.equal(relay.connections.length, 1);

  relay.discardData();
  assert.equal((await gateway.client.turn("main", "c")).text, "echo: c");
  assert.equal(relay.connections.length, 2);
  await until(() => relay.connections[0].client.closed, "the dead connection to close");
});

test("Telegram polls on a new connection within 50 s", WITH_CLOCK, async (t) => {
  const chat = await createChat(t, Telegram);
  const { gateway, provider } = chat;
  provider.keepAlive = true;
  const relay = await startHttp2Relay(t, gateway, provider.server);
  gateway.configure({ channels: { telegram: { apiRoot: relay.url } } });
  const setTime = fakeTime(gateway);
  setTime("+0");
  await chat.boot();
  await until(() => provider.isPolled, "a long poll");
  assert.equal(relay.connections.length, 1);

  relay.discardData();
  // The event loop sees the new time only when a timer that was set before the jump expires.
  const timer = gateway.client.request("agent.wait", { runId: "none", timeoutMs: 500 });
  await gateway.client.request("sessions.list");
  await gateway.client.request("status");
  setTime("+46");
  await timer;
  await until(() => relay.connections.length === 2, "a new connection", 20_000);
  await chat.ask("hello");
});
