import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import { startGateway, until } from "./support/gateway.mjs";
import {
  endOfTask,
  gate,
  hasEnded,
  obey,
  open,
  order,
  pidIn,
  timesTold,
  UNRESTRICTED,
  use,
} from "./support/tools.mjs";

const TASK = "count the stars";

/** The child's model calls are left open, in `children`. */
async function startChild(t) {
  const children = [];
  const script = (call) => (call.texts("user")[0].endsWith(TASK) ? children.push(call) : obey(call));
  const gateway = await startGateway(t, { config: UNRESTRICTED, script });
  const { childSessionKey } = JSON.parse(await use(gateway, "sessions_spawn", { task: TASK }));
  const childCall = (index) => until(() => children[index], `the child's model call ${index + 1}`);
  await childCall(0);
  const { tasks } = await gateway.client.request("tasks.list");
  assert.deepEqual(
    tasks.map((task) => [task.runtime, task.childSessionKey]),
    [["subagent", childSessionKey]],
  );
  return { gateway, children, childCall, childSessionKey, id: tasks[0].id };
}

test("a subagent resumes after a kill, and its parent is told once", async (t) => {
  const { gateway, childCall, childSessionKey, id } = await startChild(t);
  await gateway.crash();
  (await childCall(1)).say("a trillion");
  assert.equal(await timesTold(gateway, id), 1);
  assert.match(gateway.log, /subagent-interrupted-resume/);
  await gateway.crash();
  assert.equal(await timesTold(gateway, id), 1);
  assert.equal((await endOfTask(gateway, id)).terminalSummary, "a trillion");
  const { messages } = JSON.parse(await use(gateway, "sessions_history", { sessionKey: childSessionKey }));
  assert.deepEqual(
    messages.map((message) => message.text),
    [TASK, "a trillion"],
  );
});

test("aborting the parent ends the child and its command", async (t) => {
  const { gateway, childCall, id } = await startChild(t);
  (await childCall(0)).call("exec", { command: `echo $$ > shell; ${gate()}` });
  const shell = await pidIn(gateway, "shell");
  await gateway.client.request("chat.abort", { sessionKey: "main" });
  assert.equal((await endOfTask(gateway, id)).status, "cancelled");
  await until(() => hasEnded(shell));
});

test("a subagent that fails takes its background command with it", async (t) => {
  const { gateway, children, childCall, id } = await startChild(t);
  (await childCall(0)).call("exec", { command: `echo $$ > shell; ${gate()}`, background: true });
  const shell = await pidIn(gateway, "shell");
  (await childCall(1)).fail(401, "bad key");
  assert.equal((await endOfTask(gateway, id)).status, "failed");
  await until(() => hasEnded(shell), "the command to end");
  assert.equal(await timesTold(gateway, id), 1);
  assert.equal(children.length, 2);
});

test("a subagent interrupted days ago gets no model call, and its parent is told once", async (t) => {
  const { gateway, children, id } = await startChild(t);
  await gateway.kill();
  const days = 3 * 86_400_000;
  execFileSync("sqlite3", [
    join(gateway.state, "holdfast.db"),
    `UPDATE turns SET accepted_at = accepted_at - ${days}, started_at = started_at - ${days}, updated_at = updated_at - ${days};
     UPDATE boots SET started_at = started_at - ${days}, seen_at = seen_at - ${days}`,
  ]);
  await gateway.start();
  await gateway.crash();
  await gateway.crash();
  assert.equal(await timesTold(gateway, id), 1);
  assert.match((await endOfTask(gateway, id)).terminalSummary, /more than two hours ago/);
  assert.equal(children.length, 1);
});

test("a subagent sees only its own session, and has none of the owner's tools", async (t) => {
  const { gateway, childCall, childSessionKey } = await startChild(t);
  const keysIn = (text) =>
    JSON.parse(text)
      .sessions.map((session) => session.key)
      .sort();
  const first = await childCall(0);
  assert.ok(!first.toolNames.includes("sessions_send"));
  first.callAll([["sessions_list", {}]]);
  const second = await childCall(1);
  assert.deepEqual(keysIn(second.results[0]), [childSessionKey]);
  second.call("sessions_history", { sessionKey: "main" });
  assert.match((await childCall(2)).results[0], /no session agent:main:main that you may read/);
  const { text } = await gateway.client.turn("main", order(["sessions_list", {}]));
  assert.deepEqual(keysIn(text), ["agent:main:main", childSessionKey]);
});

test("an answer that a subagent gave while its command ran reaches the parent", async (t) => {
  const { gateway, childCall, id } = await startChild(t);
  (await childCall(0)).call("exec", { command: gate(), background: true });
  (await childCall(1)).say("a trillion");
  open(gateway);
  (await childCall(2)).say("NO_REPLY");
  assert.equal((await endOfTask(gateway, id)).terminalSummary, "a trillion");
});

/** The parent spawns a child, whose command needs an approval, and passes on the child's report. */
function delegate(call) {
  if (call.texts("user")[0].endsWith(TASK)) {
    if (call.results.length > 0) call.say(`child got ${call.results[0]}`);
    else call.call("exec", { command: "expr 6 '*' 7" });
  } else if (call.mentions("child got 42")) call.say("parent heard 42");
  else if (call.results.length > 0) call.say("delegated");
  else call.call("sessions_spawn", { task: TASK, label: "", model: "" });
}

test("a subagent asks for approval in its parent's chat, and says nothing else there", async (t) => {
  const config = { tools: { exec: { backgroundMs: 600_000 } } };
  const chat = await startChat(t, Webhook, { config, script: delegate });
  const prompt = await chat.ask("go", {}, "approval");
  const [command] = /\/approve \d+ allow-once/.exec(prompt.text);
  await chat.ask(command, { sender: chat.ids.guest }, "Only the owner");
  await chat.crash();
  await chat.ask(command, {}, "parent heard 42");
  assert.ok(!chat.provider.texts().some((text) => text.includes("child got")));
  const asChild = chat.model.calls.find((call) => call.texts("user")[0].endsWith(TASK));
  assert.ok(!asChild.toolNames.includes("message"));
  assert.equal((await chat.gateway.client.request("tasks.list")).tasks[0].title, TASK);
});

test("the terminal chat asks for a subagent's approval", async (t) => {
  const config = { tools: { exec: { backgroundMs: 600_000 } } };
  const gateway = await startGateway(t, { config, script: delegate });
  const chat = gateway.spawnCli(["chat"]);
  chat.child.stdin.write("go\n");
  await until(() => /approval \d+ is needed for: expr/.test(chat.stderr), "the prompt");
  chat.child.stdin.write("y\n");
  await until(() => chat.stdout.includes("parent heard 42"), "the parent's answer");
});

test("a scheduled run's approval is answered in the chat that it announces to", async (t) => {
  const chat = await startChat(t, Webhook, { script: delegate });
  const { id } = await chat.gateway.client.request("cron.add", {
    name: "stars",
    schedule: { kind: "every", everyMs: 86_400_000 },
    sessionTarget: "isolated",
    payload: { kind: "agentTurn", message: TASK },
    delivery: { mode: "announce", channel: chat.provider.name, to: chat.home },
  });
  await chat.gateway.client.request("cron.run", { id, mode: "force" });
  const [command] = /\/approve \d+ allow-once/.exec((await chat.provider.post("approval")).text);
  await chat.ask(command, {}, "child got");
});
