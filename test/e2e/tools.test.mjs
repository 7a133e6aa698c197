import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, hold, startGateway, TOKEN, until } from "./support/gateway.mjs";
import {
  fileText,
  gate,
  hasEnded,
  obey,
  open,
  order,
  pidIn,
  processState,
  spoolFolders,
  UNRESTRICTED,
  use,
} from "./support/tools.mjs";

const options = { config: UNRESTRICTED, script: obey };
const slowCommand = `echo ran >> log; echo $PPID > runner; echo $$ > shell; ${gate()}; echo real result`;

test("a kill among parallel calls keeps the finished result and settles the others", async (t) => {
  const gateway = await startGateway(t, options);
  const { runId } = await gateway.client.send(
    "main",
    order(
      ["exec", { command: "echo ran >> quick; echo first" }],
      ["exec", { command: slowCommand }],
      ["write", { path: "note", content: "third" }],
    ),
  );
  await pidIn(gateway, "shell");
  await until(async () => (await gateway.client.transcript("main")).includes("toolResult: first\n"));
  await gateway.crash();
  open(gateway);
  assert.equal(
    (await gateway.client.wait(runId)).text,
    "first\n\n--\nreal result\n\n--\nWrote note (5 bytes).",
  );
  assert.deepEqual(
    ["quick", "log", "note"].map((name) => fileText(gateway, name)),
    ["ran\n", "ran\n", "third"],
  );
  await until(() => spoolFolders(gateway).length === 0);
});

test("a command that ends while the gateway is down still gives its output and status", async (t) => {
  const gateway = await startGateway(t, options);
  const { runId } = await gateway.client.send("main", order(["exec", { command: `${slowCommand}; exit 7` }]));
  const runner = await pidIn(gateway, "runner");
  await gateway.kill();
  open(gateway);
  await until(() => hasEnded(runner));
  await gateway.start();
  assert.match((await gateway.client.wait(runId)).text, /real result\n\[exit code 7\]/);
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("when the runner dies too, the turn gets the notice and the command is not run again", async (t) => {
  const gateway = await startGateway(t, options);
  const { runId } = await gateway.client.send("main", order(["exec", { command: slowCommand }]));
  const runner = await pidIn(gateway, "runner");
  await gateway.kill();
  process.kill(runner, "SIGKILL");
  await gateway.start();
  assert.match((await gateway.client.wait(runId)).text, /exec.*Please resend your request\.$/s);
  await until(() => spoolFolders(gateway).length === 0);
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("a command carries on through a restart in place, and its runner leaves no zombie", async (t) => {
  const gateway = await startGateway(t, options);
  const { runId } = await gateway.client.send("main", order(["exec", { command: slowCommand }]));
  const runner = await pidIn(gateway, "runner");
  await gateway.restart({ skipDeferral: true });
  open(gateway);
  assert.equal((await gateway.client.wait(runId)).text.trim(), "real result");
  await until(() => processState(runner) === undefined);
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("output is shown live, and an abort ends the command", async (t) => {
  const gateway = await startGateway(t, options);
  const watcher = await gateway.connect({ caps: ["tool-events"] });
  await watcher.send("main", order(["exec", { command: `echo $((6 * 7))nd; ${slowCommand}` }]));
  await watcher.event(
    "agent",
    ({ data }) => data.phase === "update" && JSON.stringify(data).includes("42nd"),
  );
  const shell = await pidIn(gateway, "shell");
  await watcher.request("chat.abort", { sessionKey: "main" });
  await until(() => hasEnded(shell) && spoolFolders(gateway).length === 0);
});

test("a command inherits no descriptor, signal mask or secret, and learns who it runs for", async (t) => {
  const env = { SOME_KEY: "mock-api-key", HOLDFAST_GATEWAY_TOKEN: TOKEN, HARMLESS: "yes" };
  const gateway = await startGateway(t, { ...options, env });
  const run = (command) => use(gateway, "exec", { command });
  assert.equal((await run("ls /proc/$$/fd; true")).trim(), "0\n1\n2");
  assert.match(await run("exec grep Sig /proc/self/status"), /SigBlk:\s+0+\nSigIgn:\s+0+\n/);
  const variables = await run("env");
  assert.doesNotMatch(variables, new RegExp(`mock-api-key|${TOKEN}`));
  for (const line of [
    "HARMLESS=yes",
    "HOLDFAST_SESSION_KEY=agent:main:main",
    `HOLDFAST_STATE_DIR=${gateway.state}`,
  ])
    assert.ok(variables.split("\n").includes(line), line);
  assert.match(await run(`${gateway.binary} tasks list`), /No tasks/);
});

test("spool folders that nothing refers to are swept at boot", async (t) => {
  const gateway = await createGateway(t, options);
  mkdirSync(join(gateway.state, "spool", "12345"), { recursive: true });
  await gateway.start();
  assert.deepEqual(spoolFolders(gateway), []);
});

test("bad arguments go back to the model and never run", async (t) => {
  const gateway = await startGateway(t, options);
  assert.match(
    await use(gateway, "exec", { command: "echo yes > ran", env: { A: 1 } }),
    /env\.A must be of type/,
  );
  assert.equal(fileText(gateway, "ran"), "");
});

test("after retries run out behind a tool result, the next message works", async (t) => {
  const gateway = await startGateway(t, options);
  gateway.model.script = (call) =>
    call.results.length > 0 ? call.fail(429, "slow down", { "retry-after": "0" }) : obey(call);
  assert.match(await use(gateway, "exec", { command: "echo ran >> log" }), /slow down/);
  gateway.model.script = (call) => call.say("fine");
  assert.equal((await gateway.client.turn("main", "again")).text, "fine");
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("the file tools refuse the live database, and its locks stay held", async (t) => {
  const gateway = await createGateway(t, options);
  gateway.configure({ agents: { defaults: { workspace: gateway.dir } } });
  await gateway.start();
  const database = join(gateway.state, "holdfast.db");
  symlinkSync(database, join(gateway.dir, "soft"));
  linkSync(`${database}-shm`, join(gateway.dir, "hard"));
  for (const path of [database, "state/holdfast.db-wal", "soft", "hard", "holdfast.json"])
    for (const tool of ["read", "write"])
      assert.match(await use(gateway, tool, { path, content: "" }), /gateway's own files/);
  assert.match(
    readFileSync("/proc/locks", "utf8"),
    new RegExp(`POSIX.* ${gateway.child.pid} .*:${statSync(database).ino} `),
  );
});

test("web_fetch refuses a loopback server before it connects", async (t) => {
  const gateway = await startGateway(t, options);
  const { port } = new URL(gateway.model.url);
  for (const host of ["127.0.0.1", "localhost", "2130706433"])
    assert.match(await use(gateway, "web_fetch", { url: `http://${host}:${port}/` }), /Refused/);
});

test("stored bytes grow linearly with a turn's tool calls", async (t) => {
  const storedAfter = async (count) => {
    const gateway = await startGateway(t, { script: hold });
    gateway.model.script = (call) =>
      call.texts("tool").length < count
        ? call.call("write", { path: "f", content: "x".repeat(2000) })
        : call.say("done");
    assert.equal((await gateway.client.turn("main", "go")).text, "done");
    await gateway.stop();
    const size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    return Number(execFileSync("sqlite3", [join(gateway.state, "holdfast.db"), size]));
  };
  const [none, half, all] = await Promise.all([0, 50, 100].map(storedAfter));
  assert.ok(half - none > 50 * 2000, `${none} then ${half}`);
  assert.ok(all - none < 2.3 * (half - none), `${none}, ${half}, then ${all}`);
});

test("the demo needs no config, survives its kill and leaves nothing behind", async (t) => {
  const gateway = await createGateway(t);
  const env = { TMPDIR: gateway.workspace, HOLDFAST_CONFIG_PATH: join(gateway.dir, "missing.json") };
  const { status, stdout, stderr } = await gateway.cli(["demo"], { env });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /kill -9.*step 6.*after a crash.*resumed.*Times the command ran: 1\./s);
  for (const [, pid] of stdout.matchAll(/pid (\d+)/g)) assert.ok(hasEnded(pid));
  assert.equal(execFileSync("ls", [gateway.workspace], { encoding: "utf8" }), "");
});

test("results report invalid UTF-8, and a command's have no escape sequences", async (t) => {
  const gateway = await startGateway(t, options);
  writeFileSync(join(gateway.workspace, "sizes.txt"), Buffer.from("3×45 cm\n", "latin1"));
  const expected = /^3\uFFFD45 cm\n\[The text is not valid UTF-8/;
  assert.match(await use(gateway, "read", { path: "sizes.txt" }), expected);
  assert.match(await use(gateway, "exec", { command: "cat sizes.txt" }), expected);

  // The command pauses inside a sequence.
  const command = String.raw`cat sizes.txt; printf 'one\033[3'; ${gate()}; printf '2mtwo'; ${gate("end")}`;
  const [, sessionId] = /task (\d+)/.exec(await use(gateway, "exec", { command, background: true }));
  const waitForOutput = (text) =>
    until(async () => (await use(gateway, "process", { action: "log", sessionId })).includes(text), text);
  await waitForOutput("3\uFFFD45 cm\none\n[The text is not valid UTF-8");
  open(gateway);
  await waitForOutput("\nonetwo\n");
});

test("read reaches the end of a long line", async (t) => {
  const gateway = await startGateway(t, options);
  writeFileSync(join(gateway.workspace, "data.json"), `${"x".repeat(70_000)}9137`);
  const [, skipBytes] = /skipBytes (\d+)\]$/.exec(await use(gateway, "read", { path: "data.json" }));
  assert.equal(
    await use(gateway, "read", { path: "data.json", skipBytes: Number(skipBytes) }),
    `${"x".repeat(70_000 - skipBytes)}9137`,
  );
});
