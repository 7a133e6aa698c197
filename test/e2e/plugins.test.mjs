import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, hold, until, withDeadline } from "./support/gateway.mjs";
import { built, calls, createWithProbe, makeCalls, startWithProbe } from "./support/plugins.mjs";

const RESEND = /Please resend your request\.$/;
const scripted = { script: makeCalls };

async function refusal(gateway) {
  const before = gateway.log.length;
  gateway.spawn();
  assert.equal(await withDeadline(gateway.exited, "a refusal"), 78);
  return gateway.log.slice(before);
}

test("a plugin that cannot be loaded refuses start-up, and says why", async (t) => {
  const gateway = await createGateway(t);
  writeFileSync(join(gateway.dir, "text.so"), "not a shared object");
  const probe = (option) => ({ path: built("probe.so"), config: { folder: gateway.dir, [option]: true } });
  for (const [guard, cause] of [
    [{}, /plugins\.entries\.guard\.path/],
    [{ path: "missing.so" }, /missing\.so.*No such file/],
    [{ path: "text.so" }, /text\.so/],
    [{ path: built("no_entry.so") }, /lacks HOLDFAST_PLUGIN/],
    [{ path: built("old_version.so") }, /ABI version 1, and this gateway has version 3/],
    [{ path: built("other_layout.so") }, /types out in another way/],
    [probe("broken"), /its set-up threw an exception: it is broken/],
    [probe("shadow"), /the tool "read" is built in/],
  ]) {
    gateway.configure({ plugins: null });
    gateway.configure({ plugins: { entries: { guard } } });
    const log = await refusal(gateway);
    assert.match(log, /the plugin guard cannot be loaded/);
    assert.match(log, cause);
  }
  gateway.configure({ plugins: { entries: { guard: { path: built("old_version.so") } } } });
  assert.equal((await gateway.cli(["gateway", "check"])).status, 78);
  gateway.configure({ plugins: { entries: { guard: { enabled: false } } } });
  await gateway.start();
  assert.deepEqual(await gateway.cliJson(["plugins", "list"]), { plugins: [] });
});

test("an exception fails one call; the plugin is restarted, and status and metrics show it", async (t) => {
  const gateway = await startWithProbe(t, {}, scripted);
  const { text } = await gateway.client.turn(
    "main",
    calls(["look", { order: "throw in tool" }], ["fire", {}]),
  );
  assert.deepEqual(text.split(" | ").sort(), ["ran", "the plugin probe threw an exception in the tool look"]);
  assert.match(gateway.log, /the plugin probe threw an exception in the tool look: as ordered/);
  const status = await gateway.probe.status();
  assert.deepEqual([status.name, status.state, status.restarts], ["probe", "running", 1]);
  assert.match((await gateway.cli(["plugins", "list"])).stdout, /probe +running +1 .*tool fire/);
  const metrics = await (await gateway.fetch("/api/diagnostics/prometheus")).text();
  assert.match(metrics, /^holdfast_actor_restarts_total\{kind="plugin"\} 1$/m);
  assert.match(metrics, /^holdfast_actors_live\{kind="plugin"\} [12]$/m);
  await gateway.probe.saw("service started", 2);

  const opaque = await gateway.client.turn("other", calls(["fire", { order: "throw in tool" }]));
  assert.match(opaque.text, /outcome of a call to fire is unknown/);
});

test("a stalled guard refuses its call, and its thread holds up neither a restart nor a stop", async (t) => {
  const gateway = await startWithProbe(t, { toolHooks: true, timeoutMs: 2000 }, scripted);
  const { text } = await gateway.client.turn("main", calls(["fire", { order: "stall in guard" }]));
  assert.match(
    text,
    /not run, because the plugin probe missed its deadline of 2s in its before_tool_call hook/,
  );
  assert.equal(gateway.probe.count("tool stall in guard"), 0);
  await gateway.restart();
  await gateway.client.send("other", calls(["fire", { order: "stall in tool" }]));
  await gateway.probe.saw("tool stall in tool");
  assert.equal(await gateway.stop(), 0);
});

test("a replaced actor's thread ends when it returns at last", async (t) => {
  const gateway = await startWithProbe(t, { timeoutMs: 2000 }, scripted);
  const threads = () => readdirSync(`/proc/${gateway.child.pid}/task`).length;
  await gateway.client.turn("main", calls(["look", { order: "stall in tool" }]));
  await gateway.probe.saw("service started", 2);
  const withStalled = threads();
  gateway.probe.release();
  await until(() => threads() < withStalled);
  assert.equal((await gateway.client.turn("other", calls(["look", {}]))).text, "ran");
});

test("kill -9 inside a plugin's tool is settled by its effect class", async (t) => {
  for (const [tool, ending, runs] of [
    ["fire", RESEND, 1],
    ["look", /^ran$/, 2],
    ["check", /^looked$/, 2],
  ]) {
    const gateway = await startWithProbe(t, { toolHooks: true }, scripted);
    const { runId } = await gateway.client.send("main", calls([tool, { order: "stall in tool" }]));
    await gateway.probe.saw("tool stall in tool");
    await gateway.kill();
    gateway.probe.release();
    await gateway.start();
    assert.match((await gateway.client.wait(runId)).text, ending);
    assert.equal(gateway.probe.count("tool stall in tool"), runs);
  }
});

test("a hook that kill -9 cut off is not called again; one that passed lets the turn resume once it is gone", async (t) => {
  const gateway = await startWithProbe(t, { replyHook: true }, { script: hold });
  const passed = await gateway.client.send("passed", "hello");
  await gateway.model.next();
  const cut = await gateway.client.send("cut", "stall in hook");
  await gateway.probe.saw("hook stall in hook");
  await gateway.kill();
  gateway.configure({ plugins: { entries: { probe: { config: { replyHook: null } } } } });
  await gateway.start();
  assert.match((await gateway.client.wait(cut.runId)).text, RESEND);
  (await gateway.model.next()).say("resumed");
  assert.equal((await gateway.client.wait(passed.runId)).text, "resumed");
  assert.equal(gateway.model.calls.length, 2);
});

test("a plugin's channel gets one answer for each message across kill -9 and a restart of the plugin", async (t) => {
  const gateway = await startWithProbe(t, {}, { script: hold });
  gateway.probe.receive("hello");
  await gateway.model.next();
  await gateway.crash();
  await gateway.probe.saw("intake 1 duplicate");
  (await gateway.model.next()).say("hi");
  await gateway.probe.saw("send hi");
  await gateway.probe.saw("ended hi");

  gateway.model.script = makeCalls;
  await gateway.client.turn("main", calls(["look", { order: "throw in tool" }]));
  gateway.model.script = (call) => call.say("again");
  gateway.probe.receive("and now?");
  await gateway.probe.saw("send again");
  assert.equal(gateway.probe.count("send hi"), 1);
});

test("a plugin's provider answers, is asked again after kill -9, and has fallbacks", async (t) => {
  const gateway = await createWithProbe(t);
  gateway.configure({
    models: { providers: { parrot: { api: "plugin" } } },
    agents: { defaults: { model: { primary: "parrot/polly", fallbacks: ["mock/scripted"] } } },
  });
  await gateway.start();
  const { runId } = await gateway.client.send("main", "stall in provider");
  await gateway.probe.saw("provider stall in provider");
  await gateway.crash();
  assert.match((await gateway.client.wait(runId)).text, /^polly heard The previous turn was cut off/);
  assert.equal((await gateway.client.turn("main", "hello")).text, "polly heard hello after a prompt");
  assert.match((await gateway.client.turn("main", "refuse")).text, /^echo: .*refuse/s);
});

test("a tool that submitted a turn gets its answer after kill -9, and the turn runs once", async (t) => {
  const gateway = await startWithProbe(t, {}, { script: hold });
  const { runId } = await gateway.client.send("main", calls(["ask", { order: "question" }]));
  makeCalls(await gateway.model.next());
  await gateway.model.next();
  await gateway.kill();
  gateway.model.script = (call) => (call.results.length > 0 ? makeCalls(call) : call.say("the answer"));
  await gateway.start();
  assert.equal((await gateway.client.wait(runId)).text, "the answer");
  assert.deepEqual(await gateway.client.transcript("asked"), ["user: question", "assistant: the answer"]);
});

test("a session's owner decides after kill -9, and without it the turn fails closed", async (t) => {
  const gateway = await startWithProbe(t, {}, { script: hold });
  const resumed = await gateway.client.send("owned-resume", "one");
  const dropped = await gateway.client.send("owned-drop", "two");
  await until(() => gateway.model.calls.length === 2);
  await gateway.crash();
  await gateway.client.wait(dropped.runId);
  assert.deepEqual(await gateway.client.transcript("owned-drop"), ["user: two"]);
  await until(() => gateway.model.calls.length === 3);
  assert.ok(gateway.model.calls[2].mentions("one"));

  await gateway.kill();
  gateway.configure({ plugins: null });
  await gateway.start();
  assert.match((await gateway.client.wait(resumed.runId)).text, RESEND);
});

test("the breaker holds a plugin's service and channel back, but not its hooks", async (t) => {
  const gateway = await startWithProbe(t, { replyHook: true });
  await gateway.crash();
  await gateway.crash();
  await gateway.kill();
  const started = gateway.probe.count("service started");
  gateway.probe.receive("waits");
  await gateway.start();
  await gateway.client.turn("main", "hello");
  assert.equal(gateway.probe.count("hook hello"), 1);
  assert.equal(gateway.probe.count("service started"), started);
  assert.equal(gateway.probe.count("intake 1 accepted"), 0);
  assert.equal((await gateway.probe.status()).serviceRunning, false);
});
