import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { childrenNamed } from "./support/children.mjs";
import { hold, startGateway, until } from "./support/gateway.mjs";
import { hasEnded } from "./support/tools.mjs";

const workers = (gateway) => childrenNamed(gateway, "holdfast-script");

/** Begins a turn. `call` is the model request that is open. */
async function begin(t, { codeMode, ...tools } = {}) {
  const config = { tools: { codeMode: { enabled: true, timeoutMs: 600_000, ...codeMode }, ...tools } };
  const gateway = await startGateway(t, { config, script: hold });
  const { runId } = await gateway.client.send("main", "go");
  const turn = {
    gateway,
    call: await gateway.model.next(),
    file: (name) => join(gateway.workspace, name),
    async result() {
      turn.call = await gateway.model.next();
      return JSON.parse(turn.call.results[0]);
    },
    run(code, more) {
      turn.call.call("exec", { code, ...more });
      return turn.result();
    },
    ending: async () => (await gateway.client.wait(runId)).text,
  };
  return turn;
}

test("a script calls tools, and only its own result reaches the transcript", async (t) => {
  const turn = await begin(t, { exec: { security: "full", ask: "off" }, deny: ["edit"] });
  assert.deepEqual(turn.call.toolNames, ["exec", "wait"]);
  assert.match(turn.call.body.tools[0].function.description, /\nread\(\{path: string/);
  assert.deepEqual(workers(turn.gateway), []);
  writeFileSync(turn.file("big.txt"), "only-for-the-script");
  const result = await turn.run(`
    await Promise.all(Array.from({ length: 40 }, (_, n) => write({ path: n + ".txt", content: "é\\u{1F600}" + n })));
    console.log("shell:", /from-shell/.test(await exec({ command: "echo from-shell" })));
    const [found] = await catalog.search("read");
    json({ big: (await found({ path: "big.txt" })).length });
    return [0.5, typeof edit, await read({}).catch((error) => error.message)];`);
  assert.deepEqual(result, {
    status: "completed",
    value: [0.5, "undefined", "The call was not run. Its arguments are wrong: path is required"],
    output: 'shell: true\n{"big":19}',
  });
  assert.equal(readFileSync(turn.file("39.txt"), "utf8"), "é😀39");
  assert.ok(!turn.call.mentions("only-for-the-script"));

  const parked = await turn.run(
    `let n = 1; text("before"); await yield_control(); text("after"); return n + 1`,
  );
  assert.deepEqual(parked, { status: "waiting", runId: parked.runId, reason: "yield", output: "before" });
  turn.call.call("wait", { runId: parked.runId });
  assert.deepEqual(await turn.result(), { status: "completed", value: 2, output: "after" });
});

test("a script has nothing of its own, and its faults are named", async (t) => {
  const turn = await begin(t, { codeMode: { maxOutputBytes: 1000 } });
  const { value } = await turn.run(
    "return [typeof process.env, typeof require, typeof fetch, typeof WebAssembly]",
  );
  assert.deepEqual(new Set(value), new Set(["undefined"]));
  for (const [code, fault, error] of [
    ["await import('node:fs')", "script_error", /import/],
    ["\n\nnull.x", "script_error", /TypeError.*line 3/],
    ["let x = ;", "script_error", /SyntaxError/],
    ["await new Promise(() => {})", "script_error", /nothing can settle/],
    ["for (;;) text('é')", "output_limit", /1000 bytes/],
    ["return 'x'.repeat(2000)", "output_limit", /1000 bytes/],
  ]) {
    const result = await turn.run(code);
    assert.equal(result.code, fault, code);
    assert.match(result.error, error);
  }
  await turn.run("await yield_control()");
  const pid = await until(() => workers(turn.gateway).length === 1 && workers(turn.gateway)[0]);
  assert.match(readFileSync(`/proc/${pid}/status`, "utf8"), /Seccomp:\s2/);
  assert.doesNotMatch(readFileSync(`/proc/${pid}/environ`, "utf8"), /HOME|HOLDFAST|PATH/);
  turn.call.say("bye");
  await until(() => workers(turn.gateway).length === 0);
});

test("an endless loop ends as a script error", async (t) => {
  const turn = await begin(t, { codeMode: { timeoutMs: 400 } });
  for (const code of [
    "for (;;);",
    "for (;;) await 0",
    "for (;;) await new Promise((go) => setTimeout(go, 50))",
  ])
    assert.equal((await turn.run(code)).code, "timeout", code);
  await until(() => workers(turn.gateway).length === 0);
  turn.call.say("unharmed");
  assert.equal(await turn.ending(), "unharmed");
});

test("a runaway allocation ends as a script error", async (t) => {
  const turn = await begin(t, { codeMode: { memoryLimitBytes: 48 << 20 } });
  for (const item of ["new Uint8Array(1 << 20).fill(1)", "{ list: [all.length] }"])
    assert.equal((await turn.run(`const all = []; for (;;) all.push(${item})`)).code, "memory_limit");
  const garbage = "for (let n = 0; n < 200; n++) new Uint8Array(1 << 20).fill(1); return 'fine'";
  assert.equal((await turn.run(garbage)).value, "fine");
});

test("a nested command needs its approval, and waiting for it costs the script no time", async (t) => {
  const turn = await begin(t, {
    codeMode: { timeoutMs: 4000 },
    exec: { security: "full", ask: "always", backgroundMs: 600_000 },
  });
  const result = turn.run(`await exec({ command: "sleep 4.1; touch done" }); return "ran"`);
  const { id } = await turn.gateway.client.event("exec.approval.requested");
  assert.ok(!existsSync(turn.file("done")));
  await turn.gateway.client.request("exec.approval.resolve", { id, decision: "allow-once" });
  assert.equal((await result).value, "ran");
  assert.ok(existsSync(turn.file("done")));
});

test("a nested command's approval outlives crashes under its id, and the command runs once", async (t) => {
  const turn = await begin(t, { exec: { security: "full", ask: "always", backgroundMs: 600_000 } });
  const { gateway } = turn;
  turn.call.call("exec", { code: `await exec({ command: "echo ran >> log" }); return "done"` });
  const approval = await gateway.client.event("exec.approval.requested");
  for (let crash = 0; crash < 2; crash++) await gateway.crash();
  assert.deepEqual(await gateway.client.request("exec.approval.list"), [approval]);
  await gateway.client.request("exec.approval.resolve", { id: approval.id, decision: "allow-once" });
  assert.equal((await turn.result()).value, "done");
  assert.equal(readFileSync(turn.file("log"), "utf8"), "ran\n");
});

test("a restart-safe script cut off on wait finishes with Code Mode off and no writing tool", async (t) => {
  const turn = await begin(t);
  const { gateway } = turn;
  writeFileSync(turn.file("note.txt"), "the note");
  const code = `await write({ path: "x", content: "" }).catch(text); await yield_control(); for (;;);`;
  const { runId, output } = await turn.run(code, { restartSafe: true });
  assert.match(output, /restart-safe/);
  turn.call.call("wait", { runId });
  await until(async () => JSON.stringify(await gateway.client.history("main")).includes('"wait"'));
  const [pid] = workers(gateway);
  await gateway.kill();
  await until(() => hasEnded(pid), "the worker to die with the gateway");
  gateway.configure({ tools: { codeMode: false } });
  await gateway.start();

  assert.equal((await turn.result()).code, "interrupted");
  assert.deepEqual(turn.call.toolNames, ["ls", "read", "sessions_history", "sessions_list", "web_fetch"]);
  turn.call.callAll([
    ["write", { path: "x", content: "" }],
    ["read", { path: "note.txt" }],
  ]);
  const last = await gateway.model.next();
  last.say(last.results.at(-1));
  assert.equal(await turn.ending(), "the note");
  assert.ok(!existsSync(turn.file("x")));
});

test("a script that wrote gets the notice, and does not run again", async (t) => {
  const turn = await begin(t);
  turn.call.call("exec", { code: `await write({ path: "x", content: "once" }); for (;;);` });
  await until(() => existsSync(turn.file("x")));
  await turn.gateway.crash();
  assert.match(await turn.ending(), /script.*write.*Please resend your request\.$/s);
  assert.equal(turn.gateway.model.calls.length, 1);
});

test("a script that has changed nothing runs again after a crash", async (t) => {
  const turn = await begin(t);
  const code = `for (;;) try { return await read({ path: "late" }) } catch { await new Promise((go) => setTimeout(go, 50)) }`;
  turn.call.call("exec", { code });
  await until(() => workers(turn.gateway).length === 1);
  await turn.gateway.kill();
  writeFileSync(turn.file("late"), "here");
  await turn.gateway.start();
  assert.equal((await turn.result()).value, "here");
});

test("a worker's death is a script error, and an abort ends the worker", async (t) => {
  const turn = await begin(t);
  const result = turn.run("for (;;);");
  process.kill(await until(() => workers(turn.gateway)[0]), "SIGKILL");
  assert.equal((await result).code, "worker_died");
  await until(() => workers(turn.gateway).length === 0);
  turn.call.call("exec", { code: "for (;;);" });
  await until(() => workers(turn.gateway).length === 1);
  await turn.gateway.client.request("chat.abort", { sessionKey: "main" });
  await until(() => workers(turn.gateway).length === 0);
});

test("a lone surrogate does not delete the character after it", async (t) => {
  const turn = await begin(t);
  const result = await turn.run(String.raw`throw new Error("3\ud83d45 🙂")`);
  assert.match(JSON.stringify(result), /3\uFFFD45 🙂/);
});
