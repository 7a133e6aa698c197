// A full disk, a damaged database, and the order of syncs that a power cut would expose.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, hold, startGateway, times, until } from "./support/gateway.mjs";
import { databaseOf, sql, under } from "./support/state.mjs";
import { obey, UNRESTRICTED, use } from "./support/tools.mjs";

const startUnder = (gateway, wrapper) => under(gateway, wrapper, () => gateway.start());

test("on a full disk nothing is acknowledged or sent unrecorded, and the gateway catches up unaided", async (t) => {
  const gateway = await createGateway(t, { script: hold });
  mkdirSync(gateway.state);
  const mount = 'mount -t tmpfs -o size=4m small "$HOLDFAST_STATE_DIR" && exec "$@"';
  await startUnder(gateway, `unshare --map-root-user --mount sh -c '${mount}' -`);
  const { client, model } = gateway;
  const { runId } = await client.send("main", "before");
  const call = await model.next();

  const ballast = `/proc/${gateway.child.pid}/root${gateway.state}/ballast`;
  assert.throws(() => appendFileSync(ballast, Buffer.alloc(8 << 20)), { code: "ENOSPC" });
  const answer = "long ".repeat(10_000);
  call.say(answer);
  const readiness = async () => (await gateway.fetch("/readyz")).json();
  assert.match(await until(async () => (await readiness()).storageFault), /disk is full/);
  await assert.rejects(client.send("other", "during"), { retryable: true, message: /disk is full/ });
  assert.deepEqual(
    client.events("chat", ({ state }) => state === "final"),
    [],
  );
  assert.deepEqual(await client.transcript("main"), ["user: before"]);

  rmSync(ballast);
  assert.equal((await client.wait(runId)).text, answer);
  await until(async () => (await readiness()).ready);
  assert.equal(model.calls.length, 1);
  assert.deepEqual(await client.transcript("other"), []);
});

const harms = {
  "is not a database": [(file) => writeFileSync(file, "not a database, ".repeat(500)), /not a database/],
  "is cut short": [(file) => writeFileSync(file, readFileSync(file).subarray(0, 5000)), /malformed/],
  "is from a newer release": [(file) => sql(file, "PRAGMA user_version = 999"), /version 999.*newer release/],
  "is another program's": [(file) => sql(file, "PRAGMA application_id = 1"), /not a Holdfast database/],
};
for (const [name, [harm, message]] of Object.entries(harms)) {
  test(`a database that ${name} is reported and left as it is`, async (t) => {
    const gateway = await startGateway(t);
    await gateway.client.turn("main", "hello");
    await gateway.stop();
    harm(databaseOf(gateway));
    const before = readFileSync(databaseOf(gateway));
    const { status, stderr } = await gateway.cli(["gateway", "run"]);
    assert.equal(status, 1);
    assert.match(stderr, message);
    assert.ok(before.equals(readFileSync(databaseOf(gateway))));
  });
}

test("commands and backups in a loop under load lose no acknowledged row", async (t) => {
  const gateway = await startGateway(t);
  const acknowledged = [];
  let loaded = true;
  const lanes = times(4, async (lane) => {
    while (loaded)
      acknowledged.push((await gateway.client.turn(`s${lane}-${acknowledged.length >> 4}`, "hi")).runId);
  });
  const missingFrom = (file, runs) => {
    assert.equal(sql(file, "PRAGMA integrity_check", "-readonly"), "ok");
    const stored = new Set(
      sql(file, "SELECT run FROM turns WHERE outcome = 'answered'", "-readonly").split("\n"),
    );
    return runs.filter((run) => !stored.has(run));
  };
  await until(() => acknowledged[0]);
  const commands = [
    ...[
      "sessions list",
      "sessions history s0-0",
      "sessions export s0-0",
      "sessions reset spare",
      "sessions delete spare",
      "agent --message hi",
    ],
    ...[
      "gateway status",
      "gateway health",
      "gateway check",
      "config validate",
      "plugins list",
      "recovery",
      "logs",
    ],
    ...["tasks list", "approvals list", "cron list", "outbox list", "pairing list", "channels status"],
    `trace ${acknowledged[0]}`,
  ];
  try {
    for (const [index, command] of commands.entries()) {
      const { status, stderr } = await gateway.cli(command.split(" "));
      assert.equal(status, 0, `${command}: ${stderr}`);
      if (index % 5 > 0) continue;
      const [copy, before] = [join(gateway.dir, `backup${index}`), [...acknowledged]];
      await gateway.cliJson(["backup", copy]);
      assert.deepEqual(missingFrom(join(copy, "holdfast.db"), before), []);
    }
  } finally {
    loaded = false;
    await Promise.all(lanes);
  }
  await gateway.crash();
  assert.deepEqual(missingFrom(databaseOf(gateway), acknowledged), []);
});

test("a command's marker, a written file and an attachment are synced, with their folders, in order", async (t) => {
  // The leak checker cannot run under a tracer.
  const env = { ASAN_OPTIONS: "detect_leaks=0" };
  const gateway = await createGateway(t, { config: UNRESTRICTED, script: obey, env });
  const trace = join(gateway.dir, "trace");
  const calls = "fsync,fdatasync,execve,rename,renameat,renameat2,link,linkat";
  await startUnder(
    gateway,
    `strace --daemonize --follow-forks --quiet=all -y -s 200 -o "${trace}" -e trace=${calls}`,
  );
  await use(gateway, "exec", { command: "true the-command" });
  // Clearing up after the command ends in a commit, for which the turn does not wait.
  await until(() => sql(databaseOf(gateway), "SELECT count(*) FROM calls", "-readonly") === "0");
  await use(gateway, "write", { path: "note.txt", content: "text" });
  gateway.model.script = (call) => call.say("seen");
  const attachments = [{ type: "file", mimeType: "text/plain", fileName: "a.txt", content: btoa("text") }];
  await gateway.client.turn("main", "look", { attachments });
  await gateway.stop();

  const lines = readFileSync(trace, "utf8").split("\n");
  let position = 0;
  const committed = /sync\(.*holdfast\.db-wal/;
  /** Each step comes after the one before, and no commit overtakes the steps. */
  const expectInOrder = (...steps) => {
    const found = steps.map((step) => {
      position = lines.findIndex((line, index) => index > position && step.test(line));
      assert.ok(position > 0, `no ${step} in order in:\n${lines.join("\n")}`);
      return position;
    });
    assert.ok(
      !lines.slice(found[0], found.at(-1)).some((line) => committed.test(line)),
      `a commit before ${steps.at(-1)}`,
    );
  };
  expectInOrder(/sync\(.*spool\/\d+\/start/, /sync\(.*spool\/\d+>/, /sync\(.*spool>/, /execve.*the-command/);
  expectInOrder(/sync\(.*spool\/\d+\/draft/, /rename.*"result"/);
  expectInOrder(/sync\(.*workspace\/.+>/, /rename.*note\.txt"/, /sync\(.*workspace>/);
  expectInOrder(/sync\(.*attachments\.pending\/.+>/, /rename.*attachments\//, /sync\(.*attachments>/);
});
