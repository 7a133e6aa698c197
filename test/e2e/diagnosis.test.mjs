// trace, recovery, doctor and logs.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, closeSync, existsSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startChat, Telegram, Webhook } from "./support/chat/chat.mjs";
import { createGateway, hold, startGateway, until } from "./support/gateway.mjs";

const inOrder = (...parts) => new RegExp(parts.join(".*"), "s");

test("trace tells a chat message's story through a crash, and the same while the gateway is down", async (t) => {
  const { gateway, provider } = await startChat(t, Webhook, { script: hold });
  writeFileSync(join(gateway.workspace, "notes"), "milk");
  provider.say("what is on my list?");
  (await gateway.model.next()).call("read", { path: "notes" });
  await gateway.model.next();
  await gateway.crash();
  (await gateway.model.next()).say("Milk.");
  const [{ turn }] = await until(async () => {
    const { stories } = await gateway.cliJson(["trace"]);
    return stories[0].events.at(-1).event === "reply_delivered" && stories;
  });
  const { stdout } = await gateway.cli(["trace", turn.run]);
  assert.match(
    stdout,
    inOrder(
      "Message +what is on my list",
      "accepted: channel",
      "model called",
      "tool finished: read",
      "boot 2, after a crash",
      "marked: the gateway stopped without a shutdown",
      "resumed: attempt 1 of 3",
      "reply delivered",
      "Outcome +answered",
      "Reply +Milk",
    ),
  );

  await gateway.kill();
  const digest = () =>
    createHash("sha256")
      .update(readFileSync(join(gateway.state, "holdfast.db")))
      .update(readFileSync(join(gateway.state, "holdfast.db-wal")))
      .digest("hex");
  const before = digest();
  writeFileSync(gateway.configFile, "{ broken");
  for (const name of [turn.run, turn.session])
    assert.equal((await gateway.cli(["trace", name])).stdout, stdout);
  assert.equal(digest(), before, "a command wrote to the database");
});

test("trace takes a short session name and a limit, and says what it does not know", async (t) => {
  const gateway = await createGateway(t);
  assert.match((await gateway.cli(["trace", "main"])).stderr, /no gateway has run here yet/);
  assert.ok(!existsSync(gateway.state));
  await gateway.start();
  for (const text of ["one", "two", "three\x1b[2J"]) await gateway.client.turn("main", text);
  await gateway.client.turn("other", "four");
  const { stories } = await gateway.cliJson(["trace", "main", "--limit", "2"]);
  assert.deepEqual(
    stories.map((story) => story.message),
    ["two", "three\x1b[2J"],
  );
  assert.ok(!(await gateway.cli(["trace", "main"])).stdout.includes("\x1b"));
  for (const [args, complaint] of [
    [["nothing"], /never accepted it/],
    [["main", "--limit", "0"], /limit must be/],
  ]) {
    const { status, stderr } = await gateway.cli(["trace", ...args]);
    assert.equal(status, 1);
    assert.match(stderr, complaint);
  }
});

test("recovery reports clean and unclean boots, a drain, and the turns that wait for a start", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  await gateway.restart();
  const { runId } = await gateway.client.send("main", "hello");
  await gateway.model.next();
  await gateway.crash();
  (await gateway.model.next()).stream("Hal");
  await gateway.client.request("gateway.restart.request", {});
  await until(async () => (await gateway.client.request("status")).phase === "draining");
  assert.match(
    (await gateway.cli(["recovery"])).stdout,
    inOrder(
      "is draining",
      "agent:main:main: a turn waiting for the model",
      "Boot 3 .* after a crash, running",
      `run ${runId}`,
      "marked",
      "resumed",
      "Boot 2 .* clean start, ended without a shutdown",
      "Boot 1 .* stopped cleanly .*operator request",
    ),
  );
  await gateway.kill();
  assert.match(
    (await gateway.cli(["recovery"])).stdout,
    /not running\. Turns that wait for its next start: 1\./,
  );
  const { boots, hasMore } = await gateway.cliJson(["recovery", "--limit", "1"]);
  assert.deepEqual(
    [boots.length, hasMore, boots[0].decisions.map(({ action }) => action)],
    [1, true, ["marked", "resumed"]],
  );
});

async function doctor(gateway, ...args) {
  const { status, stdout } = await gateway.cli(["doctor", "--json", ...args]);
  const { findings } = JSON.parse(stdout);
  for (const { level, fix } of findings)
    assert.equal(Boolean(fix), level === "warning" || level === "problem");
  const problems = findings.filter(({ level }) => level === "problem");
  assert.equal(status, problems.length > 0 ? 1 : 0, stdout);
  return { findings, problems, stdout };
}

test("doctor passes a sound set-up, and its fixes for permissions work as printed", async (t) => {
  const { gateway } = await startChat(t, Webhook);
  const sound = await doctor(gateway);
  assert.deepEqual(sound.problems, []);
  assert.deepEqual(
    [...new Set(sound.findings.map(({ check }) => check))],
    ["config", "permissions", "disk", "machine", "database", "model", "gateway", "channels"],
  );
  assert.equal(gateway.model.calls.length, 6, "one request for each check of a model that calls no tool");

  for (const path of [gateway.dir, gateway.state]) chmodSync(path, 0o755);
  chmodSync(gateway.configFile, 0o644);
  const { problems } = await doctor(gateway, "--offline");
  assert.deepEqual(
    problems.map(({ check }) => check),
    ["permissions", "permissions"],
  );
  for (const { fix } of problems) execSync(fix);
  assert.deepEqual((await doctor(gateway, "--offline")).problems, []);
  assert.equal(gateway.model.calls.length, 6);
});

test("doctor names a refused key, an absent model, a damaged database and a broken config", async (t) => {
  const gateway = await startGateway(t, { script: (call) => call.fail(401, "wrong key: mock-api-key") });
  await gateway.stop();
  const refused = await doctor(gateway);
  assert.match(refused.problems[0].fix, /models\.providers\.mock\.apiKey/);
  assert.ok(!refused.stdout.includes("mock-api-key"));
  gateway.model.stop();
  assert.match((await doctor(gateway)).problems[0].fix, /baseUrl/);

  const database = openSync(join(gateway.state, "holdfast.db"), "r+");
  writeSync(database, Buffer.alloc(16_384, 0xff), 0, 16_384, 8192);
  closeSync(database);
  writeFileSync(gateway.configFile, "{ gateway: { port: 'x' } }");
  const { problems } = await doctor(gateway);
  assert.deepEqual(
    problems.map(({ check }) => check),
    ["config", "database"],
  );
  assert.match(problems[0].message, /gateway\.port/);
});

test("doctor names a channel whose provider has gone", async (t) => {
  const { gateway, provider } = await startChat(t, Telegram);
  provider.goDown();
  const [found] = await until(async () => {
    const { problems } = await doctor(gateway, "--offline");
    return problems.length > 0 && problems;
  });
  assert.match(found.message, /^telegram is /);
  assert.match(found.fix, /channels\.telegram/);
});

test("logs follows across a crash, and JSON lines carry the subsystem, session and run", async (t) => {
  const gateway = await startGateway(t, {
    config: { logging: { consoleStyle: "json", level: "debug" } },
    script: hold,
  });
  const follower = gateway.spawnCli(["logs", "--follow", "--session", "main"]);
  const { runId } = await gateway.client.send("main", "a private matter");
  await gateway.model.next();
  await gateway.crash();
  (await gateway.model.next()).say("done");
  await until(() => follower.stdout.includes("answered"));
  assert.match(
    follower.stdout,
    new RegExp(`Z info \\[main-session-restart-recovery\\] session=agent:main:main run=${runId} resumed`),
  );
  assert.ok(!follower.stdout.includes("is serving"));
  await gateway.stop();

  const parsed = (text) =>
    text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const lines = parsed(gateway.log);
  assert.deepEqual(parsed((await gateway.cli(["logs", "--json"])).stdout), lines);
  for (const line of lines)
    assert.deepEqual(Object.keys(line), ["time", "level", "subsystem", "session", "run", "message"]);
  assert.ok(!gateway.log.includes("a private matter"));
  const last = await gateway.cli(["logs", "--json", "--level", "info", "--run", runId, "-n", "1"]);
  assert.match(parsed(last.stdout)[0].message, /^resumed: attempt 1/);
  assert.equal((await gateway.cli(["logs", "--level", "loud"])).status, 64);
});
