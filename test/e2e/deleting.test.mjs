// What goes with a deleted session.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import { startGateway, until } from "./support/gateway.mjs";
import { databaseOf, faultAt, filesBelow, under } from "./support/state.mjs";
import {
  fileText,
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

const erase = (gateway, key) => gateway.client.request("sessions.delete", { key });

test("its attachments, archived ones too, unless another session has them", async (t) => {
  const gateway = await startGateway(t);
  const file = (text) => ({ fileName: "a.txt", mimeType: "text/plain", content: btoa(text) });
  const stored = () => readdirSync(join(gateway.state, "attachments")).length;
  await gateway.client.turn("other", "look", { attachments: [file("shared")] });
  await gateway.client.turn("main", "look", { attachments: [file("shared"), file("private")] });
  await gateway.client.turn("main", "/new");
  await gateway.client.turn("other", "again", { attachments: [file("shared")] });
  assert.equal(stored(), 2);
  await erase(gateway, "main");
  assert.equal(stored(), 1);
  await erase(gateway, "other");
  assert.equal(stored(), 0);
});

test("its tasks, of which one that still runs is ended", async (t) => {
  const gateway = await startGateway(t, { config: UNRESTRICTED, script: obey });
  const start = async (command, session) =>
    /task (\d+)/.exec(await use(gateway, "exec", { command, background: true }, session))[1];
  const tasks = async () => (await gateway.client.request("tasks.list")).tasks.map((task) => task.id);
  const kept = await start(gate("first"), "other");
  await start(`echo $$ > pid; ${gate("second")}`, "main");
  const shell = await pidIn(gateway, "pid");
  const ended = await start(gate("first"), "main");
  open(gateway, "first");
  await timesTold(gateway, ended);
  await erase(gateway, "main");
  await until(() => hasEnded(shell), "the command to end");
  await until(async () => (await tasks()).length === 1, "the tasks to go");
  assert.deepEqual(await tasks(), [kept]);
  assert.equal((await gateway.client.request("sessions.describe", { key: "main" })).session, null);
});

const SECRET = "xyzzy-secret";
const holding = (gateway, text = SECRET) =>
  Object.entries(filesBelow(gateway.state)).flatMap(([name, bytes]) => (bytes.includes(text) ? name : []));
const secretFile = [{ fileName: SECRET, mimeType: "text/plain", content: btoa(SECRET) }];

test("no file of the state folder keeps a word of a deleted session", async (t) => {
  const script = (call) => call.prompt.startsWith("slow") || obey(call);
  const { gateway, provider, outbox } = await startChat(t, Webhook, { config: UNRESTRICTED, script });
  const { client } = gateway;
  provider.onSend = (attempt) => (attempt.text.includes("rejected") ? attempt.reject() : attempt.limit(3600));
  for (const text of ["rejected", "queued"]) provider.say(`${text} ${SECRET}`);
  await until(async () => (await outbox()).length === 3);
  const [{ key }] = (await client.request("sessions.list")).sessions;

  await client.turn("other", "to be kept");
  await client.turn(key, SECRET, { attachments: secretFile });
  await client.request("agent", {
    sessionKey: key,
    message: "hi",
    idempotencyKey: "extra",
    extraSystemPrompt: SECRET,
  });
  await client.wait("extra");
  await client.request("sessions.reset", { key });
  await client.request("sessions.patch", { key, label: SECRET });
  await use(gateway, "sessions_spawn", { task: order(["sessions_spawn", { task: SECRET }]) }, key);
  await until(
    async () =>
      (await client.request("tasks.list")).tasks.filter(({ status }) => status !== "running").length === 2,
  );
  await use(gateway, "sessions_spawn", { task: `slow ${SECRET}` }, key);
  await use(gateway, "exec", { command: `echo ${SECRET}; ${gate()}`, background: true }, key);
  gateway.model.script = (call) => call.say(SECRET);
  const { id } = await client.request("cron.add", {
    schedule: { kind: "every", everyMs: 3_600_000 },
    sessionTarget: `session:${key}`,
    payload: { kind: "agentTurn", message: "Tea?" },
    delivery: { mode: "none" },
  });
  await client.request("cron.run", { id });
  await until(async () => (await client.request("cron.runs", { id })).entries[0]?.summary === SECRET);
  gateway.model.script = script;
  await client.send(key, order(["exec", { command: `echo ${SECRET} | tee started; ${gate()}` }]));
  await client.send(key, `queued ${SECRET}`);
  await until(() => fileText(gateway, "started"));

  await until(async () => (await client.request("sessions.delete", { key, reportErasure: true })).erased);
  assert.deepEqual(holding(gateway), []);
  assert.deepEqual(
    (await client.request("sessions.list")).sessions.map((session) => session.key),
    ["agent:main:other"],
  );
  assert.deepEqual(holding(gateway, "to be kept"), ["holdfast.db"]);
});

test("a deletion that a reader holds up is finished after a crash", async (t) => {
  const gateway = await startGateway(t);
  await gateway.client.turn("main", SECRET, { attachments: secretFile });
  const [digest] = readdirSync(join(gateway.state, "attachments"));
  const reader = spawn("sqlite3", ["-readonly", databaseOf(gateway)]);
  t.after(() => reader.kill());
  reader.stdin.write("BEGIN; SELECT count(*) FROM entries;\n");
  await once(reader.stdout, "data");
  const answered = erase(gateway, "main").catch(() => {});
  await until(() => !existsSync(join(gateway.state, "attachments", digest)));
  await gateway.client.turn("other", "not held up");
  await gateway.kill();
  await answered;
  reader.stdin.end();
  await once(reader, "exit");
  assert.notDeepEqual(holding(gateway), []);
  await gateway.start();
  await until(() => holding(gateway).length === 0);
});

test("an attachment goes even if the gateway is killed before it is removed", async (t) => {
  const gateway = await startGateway(t);
  await gateway.client.turn("main", "look", { attachments: secretFile });
  await gateway.stop();
  const path = join(gateway.state, "attachments", readdirSync(join(gateway.state, "attachments"))[0]);
  await under(gateway, `${faultAt("unlink,unlinkat", 1)} --follow-forks --trace-path "${path}"`, () =>
    gateway.start(),
  );
  await assert.rejects(erase(gateway, "main"), /connection closed/);
  await gateway.exited;
  assert.ok(existsSync(path));
  await gateway.start();
  await until(() => !existsSync(path));
});

test("a deletion keeps its place among the messages around it", async (t) => {
  const gateway = await startGateway(t);
  const { client } = gateway;
  await Promise.all([
    client.send("main", SECRET, { attachments: secretFile }),
    erase(gateway, "main"),
    client.turn("main", "after"),
  ]);
  assert.deepEqual(await client.transcript("main"), ["user: after", "assistant: echo: after"]);
  await until(() => holding(gateway).length === 0);
});
