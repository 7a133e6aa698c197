import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { startGateway, until } from "./support/gateway.mjs";
import {
  endOfTask,
  fileText,
  gate,
  hasEnded,
  obey,
  open,
  pidIn,
  spoolFolders,
  taskNow,
  timesTold,
  UNRESTRICTED,
  use,
} from "./support/tools.mjs";

async function startTask(t, command, how = { background: true }) {
  const gateway = await startGateway(t, { config: UNRESTRICTED, script: obey });
  const [, id] = /as task (\d+)/.exec(await use(gateway, "exec", { command, ...how }));
  return { gateway, id };
}

test("a task keeps its output across a crash, and wakes its session once", async (t) => {
  const { gateway, id } = await startTask(t, `echo ran >> log; echo before; ${gate()}; echo after`, {
    yieldMs: 10,
  });
  await gateway.crash();
  await until(async () => (await taskNow(gateway, id)).progressSummary === "before\n");
  open(gateway);
  assert.equal(await timesTold(gateway, id), 1);
  await gateway.crash();
  assert.equal(await timesTold(gateway, id), 1);
  assert.match((await gateway.cli(["tasks", "show", id])).stdout, /Status +completed.*\nbefore\nafter\n$/s);
  assert.match(await use(gateway, "process", { action: "log", sessionId: id }), /succeeded\.\nbefore\nafter/);
  assert.equal(fileText(gateway, "log"), "ran\n");
  await until(() => spoolFolders(gateway).length === 0);
});

test("a grandchild that keeps writing is tracked again after a kill, and cancel ends it", async (t) => {
  const writer = 'echo $$ > pid; while [ -d "$PWD" ]; do echo tick; sleep 0.02; done';
  const { gateway, id } = await startTask(t, `setsid sh -c '${writer}' &`);
  const grandchild = await pidIn(gateway, "pid");
  await gateway.crash();
  const { tasks } = await gateway.cliJson(["tasks", "list", "--status", "running"]);
  assert.deepEqual(
    tasks.map((task) => task.id),
    [id],
  );
  assert.ok(!hasEnded(grandchild));
  assert.equal((await gateway.cli(["tasks", "cancel", id])).status, 0);
  assert.equal((await endOfTask(gateway, id)).status, "cancelled");
  assert.ok(hasEnded(grandchild));
  assert.match((await gateway.cli(["tasks", "cancel", id])).stderr, /already ended/);
});

test("process lists, feeds and kills the tasks of its own session only", async (t) => {
  const { gateway, id } = await startTask(t, `read line; echo "got $line"; ${gate()}`);
  const act = (action, more, session) => use(gateway, "process", { action, sessionId: id, ...more }, session);
  assert.match(await act("list"), new RegExp(`^${id} running cli read line`));
  assert.match(await act("list", {}, "other"), /no tasks/);
  for (const action of ["poll", "write", "kill"])
    assert.match(await act(action, { data: "x\n" }, "other"), /has no task/);
  assert.match(await act("write", { data: "hello\n" }), /Wrote 6 bytes/);
  await until(async () => (await act("poll")).includes("got hello"));
  assert.match(await act("kill"), /is cancelled/);
  assert.equal((await endOfTask(gateway, id)).status, "cancelled");
});

test("a task outlives /new, and /stop ends it without waking the model", async (t) => {
  const { gateway, id } = await startTask(t, `echo $$ > pid; ${gate()}`);
  const shell = await pidIn(gateway, "pid");
  await gateway.crash();
  assert.match((await gateway.client.turn("main", "/new")).text, /still running/);
  assert.equal((await taskNow(gateway, id)).status, "running");
  const calls = gateway.model.calls.length;
  assert.equal((await gateway.client.turn("main", "/stop")).text, "Stopped.");
  assert.equal((await endOfTask(gateway, id)).status, "cancelled");
  await until(() => hasEnded(shell) && spoolFolders(gateway).length === 0, "the command to end");
  await gateway.client.turn("main", "and now?");
  assert.equal(gateway.model.calls.length, calls + 1);
  assert.ok(gateway.model.calls.at(-1).mentions("ended: cancelled"));
});

test("a drain waits for a task", async (t) => {
  const { gateway, id } = await startTask(t, `${gate()}; echo finished`);
  gateway.child.kill("SIGTERM");
  await until(async () => (await gateway.fetch("/readyz")).status === 503);
  assert.equal((await taskNow(gateway, id)).status, "running");
  open(gateway);
  assert.equal(await gateway.exited, 0);
  const stored = execFileSync("sqlite3", [join(gateway.state, "holdfast.db"), "SELECT status FROM tasks"]);
  assert.equal(String(stored), "succeeded\n");
  await gateway.start();
  assert.equal(await timesTold(gateway, id), 1);
});

test("a task whose runner has been gone for the grace period is lost", async (t) => {
  const { gateway, id } = await startTask(t, `echo ran >> log; echo $PPID > runner; ${gate()}`);
  await gateway.client.event("task");
  process.kill(await pidIn(gateway, "runner"), "SIGKILL");
  await until(() => gateway.client.events("task").length === 2);
  assert.equal((await taskNow(gateway, id)).status, "running");
  await gateway.kill();
  execFileSync("sqlite3", [
    join(gateway.state, "holdfast.db"),
    "UPDATE tasks SET missing_since = missing_since - 300000",
  ]);
  await gateway.start();
  assert.equal(await timesTold(gateway, id), 1);
  assert.match((await gateway.cli(["tasks", "list"])).stdout, new RegExp(`${id} +lost`));
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("tasks.list pages and filters, and an unknown id is named", async (t) => {
  const { gateway, id } = await startTask(t, "sleep 100", { background: true, timeoutSeconds: 1 });
  await use(gateway, "exec", { command: "exit 1", background: true }, "other");
  const list = (params) => gateway.client.request("tasks.list", params);
  const first = await list({ limit: 1 });
  assert.equal((await endOfTask(gateway, first.tasks[0].id)).status, "failed");
  assert.equal((await endOfTask(gateway, id)).status, "timed_out");
  for (const params of [
    { cursor: first.nextCursor },
    { sessionKey: "main" },
    { status: ["timed_out"], agentId: "main" },
  ])
    assert.deepEqual(
      (await list(params)).tasks.map((task) => task.id),
      [id],
    );
  await assert.rejects(list({ status: "odd" }), /status must be/);
  await assert.rejects(taskNow(gateway, "nope"), /no task nope/);
  assert.equal((await gateway.client.request("tasks.cancel", { taskId: "1" })).found, false);
});
