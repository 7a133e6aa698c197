import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createGateway, echo, hold, startGateway, textOf, until } from "./support/gateway.mjs";

const draining = (gateway) =>
  until(async () => (await gateway.client.request("status")).phase === "draining");

test("an answer cut off by kill -9 arrives by itself, under its original run id", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  await gateway.client.send("main", "Tell me a story", { idempotencyKey: "story" });
  (await gateway.model.next()).stream("Once upon");
  await gateway.client.event("chat", (event) => event.state === "delta");
  await gateway.crash();

  const resumed = await gateway.model.next();
  assert.equal(
    (await gateway.client.request("chat.history", { sessionKey: "main" })).inFlightRun.runId,
    "story",
  );
  assert.equal(
    (await gateway.client.send("main", "Tell me a story", { idempotencyKey: "story" })).status,
    "in_flight",
  );
  resumed.say("There was a gateway.");
  const final = await gateway.client.event("chat", (event) => event.state === "final");
  assert.deepEqual([final.runId, textOf(final.message)], ["story", "There was a gateway."]);
  assert.deepEqual(await gateway.client.transcript("main"), [
    "user: Tell me a story",
    "assistant: There was a gateway.",
  ]);
  const metrics = await (await gateway.fetch("/metrics")).text();
  assert.match(metrics, /^openclaw_session_recovery_total\{action="resumed"\} 1$/m);
  assert.match(metrics, /^openclaw_session_recovery_age_seconds_count\{action="resumed"\} 1$/m);
  assert.match(gateway.log, /main-session-restart-recovery/);
});

test("messages that waited behind a killed turn run once each, in order", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const attachments = [{ fileName: "a.txt", mimeType: "text/plain", content: btoa("attached words") }];
  const sends = [
    gateway.client.send("main", "one"),
    gateway.client.send("main", "two", { attachments }),
    gateway.client.send("main", "three"),
  ];
  const { runId } = (await Promise.all(sends)).at(-1);
  const { pendingInputs } = await gateway.client.request("chat.history", { sessionKey: "main" });
  assert.deepEqual(
    pendingInputs.items.map((item) => textOf(item.message)),
    ["two", "three"],
  );
  await gateway.model.next();
  await gateway.crash();

  for (const answer of ["first", "second", "third"]) (await gateway.model.next()).say(answer);
  await gateway.client.wait(runId);
  assert.deepEqual(await gateway.client.transcript("main"), [
    "user: one",
    "assistant: first",
    "user: two",
    "assistant: second",
    "user: three",
    "assistant: third",
  ]);
  assert(gateway.model.calls[2].mentions("attached words"));
});

test("a finished run's key is answered from its tombstone after a crash", async (t) => {
  const gateway = await startGateway(t);
  await gateway.client.turn("main", "hello", { idempotencyKey: "once" });
  await gateway.crash();
  assert.equal((await gateway.client.send("main", "hello", { idempotencyKey: "once" })).status, "ok");
  assert.equal((await gateway.client.wait("once")).text, "echo: hello");
  await assert.rejects(gateway.client.send("main", "other words", { idempotencyKey: "once" }), {
    code: "INVALID_REQUEST",
    details: { reason: "chat-request-conflict" },
  });
  assert.equal(gateway.model.calls.length, 1);
});

test("three interrupted attempts end in one notice, trip the breaker and leave the session usable", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { runId } = await gateway.client.send("main", "poison");
  for (let attempt = 0; attempt <= 3; attempt++) {
    await gateway.model.next();
    await gateway.crash();
  }
  const end = await gateway.client.wait(runId);
  assert.deepEqual([end.status, end.outcome], ["error", "failed_closed"]);
  assert.match(end.text, /Please resend your request\.$/);
  await gateway.crash();
  const repeat = await gateway.client.send("main", "poison", { idempotencyKey: runId });
  assert.deepEqual([repeat.status, repeat.outcome], ["ok", "failed_closed"]);
  assert.deepEqual(await gateway.client.transcript("main"), ["user: poison", `assistant: ${end.text}`]);
  assert.equal(gateway.model.calls.length, 4);

  const ready = await (await gateway.fetch("/readyz")).json();
  assert.deepEqual([ready.ready, ready.breaker.tripped], [true, true]);
  assert.match((await gateway.cli(["gateway", "status"])).stdout, /Breaker: +tripped/);
  gateway.model.script = echo;
  assert.equal((await gateway.client.turn("main", "again")).text, "echo: again");
});

test("an aborted turn stays dead after a crash", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { runId } = await gateway.client.send("main", "never mind");
  const call = await gateway.model.next();
  assert.deepEqual((await gateway.client.request("chat.abort", { sessionKey: "main" })).runIds, [runId]);
  await until(() => call.abandoned);
  await gateway.crash();
  gateway.model.script = echo;
  assert.equal((await gateway.client.wait(runId)).outcome, "aborted");
  await gateway.client.turn("main", "next");
  assert.equal(gateway.model.calls.length, 2);
});

test("SIGTERM waits for the running turn only, and the queued one runs once after the next start", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  await gateway.client.send("main", "running");
  const queued = await gateway.client.send("main", "queued");
  const call = await gateway.model.next();
  gateway.child.kill("SIGTERM");
  await draining(gateway);

  const late = await gateway.connect();
  const refusal = await late.send("other", "too late").catch((error) => error);
  assert.deepEqual(
    [refusal.code, refusal.retryable, refusal.details.reason],
    ["UNAVAILABLE", true, "gateway-restarting"],
  );
  assert.deepEqual(await late.transcript("main"), ["user: running"]);
  const ready = await gateway.fetch("/readyz");
  assert.deepEqual([ready.status, (await ready.json()).failing], [503, ["gateway-draining"]]);
  const waiting = late.wait(queued.runId).catch((error) => error);
  await late.request("health");

  call.say("finished");
  assert.equal(await gateway.exited, 0);
  assert.equal((await waiting).retryable, true);
  assert.equal((await until(() => late.closed)).code, 1012);
  assert.equal(late.frames.at(-1).event, "shutdown");
  assert.equal(gateway.model.calls.length, 1);

  gateway.model.script = echo;
  await gateway.start();
  assert.equal((await gateway.client.wait(queued.runId)).text, "echo: queued");
  assert.equal(gateway.model.calls.length, 2);
  assert.deepEqual(await gateway.client.transcript("other"), []);
  assert.equal((await gateway.client.request("status")).boot.unclean, false);
});

test("in a drain, a new connection can approve one turn and abort another", async (t) => {
  const gateway = await startGateway(t, {
    script: hold,
    config: { tools: { exec: { backgroundMs: 600_000 } } },
  });
  const asking = await gateway.client.send("asking", "run it");
  (await gateway.model.next()).call("exec", { command: "echo $((6*7))" });
  const { id } = await gateway.client.event("exec.approval.requested");
  const slow = await gateway.client.send("slow", "take your time");
  (await gateway.model.next()).stream("Well");
  gateway.child.kill("SIGTERM");
  await draining(gateway);

  const late = await gateway.connect();
  assert.equal((await late.request("status")).phase, "draining");
  assert.deepEqual((await late.request("chat.abort", { sessionKey: "slow" })).runIds, [slow.runId]);
  await late.request("exec.approval.resolve", { id, decision: "allow-once" });
  const call = await gateway.model.next();
  call.say(call.results[0].trim());
  assert.equal(await gateway.exited, 0);
  await gateway.start();
  assert.equal((await gateway.client.wait(asking.runId)).text, "42");
  assert.equal((await gateway.client.wait(slow.runId)).outcome, "aborted");
  assert.equal(gateway.model.calls.length, 3);
});

test("a second signal forces the stop, and the turn resumes after the next start", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { runId } = await gateway.client.send("main", "slow");
  await gateway.model.next();
  gateway.child.kill("SIGINT");
  await draining(gateway);
  assert.equal(await gateway.stop("SIGINT"), 0);
  await gateway.start();
  (await gateway.model.next()).say("at last");
  assert.equal((await gateway.client.wait(runId)).text, "at last");
});

test("a second gateway on the same state folder exits, and the first serves on", async (t) => {
  const gateway = await startGateway(t);
  const second = await gateway.cli(["gateway", "run"]);
  assert.equal(second.status, 1);
  assert.match(second.stderr, /another Holdfast gateway is already running/);
  assert.equal((await gateway.cli(["agent", "-m", "still there?"])).stdout, "echo: still there?\n");
});

test("a stale lock file that names a live process neither stops the boot nor harms that process", async (t) => {
  const gateway = await createGateway(t);
  const bystander = spawn("sleep", ["600"]);
  t.after(() => bystander.kill());
  mkdirSync(gateway.state);
  writeFileSync(join(gateway.state, "holdfast.lock"), `${bystander.pid}\n`);
  await gateway.start();
  assert.equal(await gateway.stop(), 0);
  assert.deepEqual([bystander.exitCode, bystander.signalCode], [null, null]);
});
