// Databases as each schema version left them; test/fixtures/make.mjs says what is in them.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createChat, NOTICE, Webhook } from "./support/chat/chat.mjs";
import { createGateway, until } from "./support/gateway.mjs";
import { databaseOf, faultAt, sql, under } from "./support/state.mjs";
import { obey, taskNow } from "./support/tools.mjs";

const versions = readdirSync("persistence/migrations").map(Number);
const latest = Math.max(...versions);
const backupOf = (gateway, version) => join(gateway.state, `backups/schema-${version}.db`);

/** A missing fixture fails here. */
function install(gateway, version) {
  rmSync(gateway.state, { recursive: true, force: true });
  mkdirSync(gateway.state);
  copyFileSync(`test/fixtures/schema-${version}.db`, databaseOf(gateway));
  return (statement) => sql(databaseOf(gateway), statement, "-readonly");
}

const SCHEMA = "SELECT sql FROM sqlite_schema WHERE name != 'copy_mark' ORDER BY name";
const ENTRIES = "SELECT transcript, position, role, at, blocks FROM entries ORDER BY 1, 2";

for (const version of versions) {
  test(`a database of schema version ${version} opens whole, and its open work goes on`, async (t) => {
    // The fixture gets older by the day, and the session of its job's run would expire.
    const config = { cron: { sessionRetention: false } };
    const { gateway, provider, boot } = await createChat(t, Webhook, { script: obey, config });
    await gateway.start();
    await gateway.stop();
    const schemaOfNew = sql(databaseOf(gateway), SCHEMA);
    const query = install(gateway, version);
    const entries = query(ENTRIES).split("\n");
    const command = query("SELECT id FROM tasks WHERE runtime = 'cli'");
    await boot();
    assert.equal(query(SCHEMA), schemaOfNew, "a migration has changed since this fixture was made");
    const { client } = gateway;
    const hears = (session, pattern) =>
      until(async () => (await client.transcript(session)).some((line) => pattern.test(line)), `${pattern}`);

    const [closed, current] = (await gateway.cliJson(["sessions", "export", "main"])).transcripts;
    assert.equal(closed.messages[0].content[1].name, "a.txt");
    assert.equal(current.messages[1].content[0].text, "heard: second 🙂");
    assert.equal((await client.request("sessions.describe", { key: "main" })).session.label, "Home");
    const [job] = (await client.request("cron.list")).jobs;
    assert.equal(job.name, "Tea");
    assert.equal((await client.request("cron.runs", { id: job.id, sortDir: "asc" })).entries[0].status, "ok");

    assert.equal((await client.wait("running")).text, "heard: slow turn");
    assert.equal((await client.wait("queued")).text, "heard: queued turn");
    await hears("listener", /heard:.*handed off/s);
    await hears("parent", /heard:.*Subagent \d+ \(slow child\) ended/s);
    await provider.post("heard: unsent");
    assert.equal((await taskNow(gateway, command)).status, "running");
    // It is still pending only for half an hour after the fixture was made.
    for (const { id } of await client.request("exec.approval.list"))
      await client.request("exec.approval.resolve", { id, decision: "allow-once" });
    assert.match((await client.wait("asking")).text, /^approved|approval .* expired/);
    await until(() => query("SELECT count(*) FROM erasures") === "0");

    await gateway.stop("SIGKILL");
    const now = new Set(query(ENTRIES).split("\n"));
    assert.deepEqual(
      entries.filter((entry) => !now.has(entry)),
      [],
    );
    assert.equal(query("PRAGMA integrity_check; PRAGMA user_version"), `ok\n${latest}`);
    assert.equal(existsSync(backupOf(gateway, version)), version < latest);
  });
}

test("a migration backs up first, and is safe to kill at each sync and rename", async (t) => {
  const gateway = await createGateway(t, { script: () => {} });
  const backup = backupOf(gateway, 1);
  const entries = install(gateway, 1)(ENTRIES);
  const seen = new Set();
  for (const call of ["fdatasync", "fsync", "rename"]) {
    // Each start finds what the kills before it have left.
    const query = install(gateway, 1);
    for (let count = 1; query("PRAGMA user_version") === "1"; count++) {
      const killed = await under(gateway, faultAt(call, count), () => gateway.start().catch(() => true));
      await gateway.kill();
      const version = query("PRAGMA user_version");
      if (existsSync(backup))
        assert.equal(sql(backup, `PRAGMA user_version; ${ENTRIES}`, "-readonly"), `1\n${entries}`);
      if (version === "1") assert.equal(query(ENTRIES), entries);
      if (killed)
        seen.add(`${version === "1" ? "old" : "new"}, ${existsSync(backup) ? "saved" : "not saved"}`);
      assert.equal(query("PRAGMA integrity_check"), "ok");
    }
    assert.deepEqual(readdirSync(join(gateway.state, "backups")), ["schema-1.db"]);
  }
  assert.deepEqual([...seen], ["old, not saved", "old, saved", "new, saved"]);
  assert.equal(statSync(backup).mode & 0o777, 0o600);

  await gateway.cliJson(["restore", backup]);
  await gateway.start();
  assert.match((await gateway.client.wait("queued")).text, NOTICE);
});

test("a database that cannot be backed up is not migrated", async (t) => {
  const gateway = await createGateway(t);
  const query = install(gateway, 1);
  const { status, stderr } = await under(gateway, faultAt("pwrite64", "20+", "error=ENOSPC"), () =>
    gateway.cli(["gateway", "run"]),
  );
  assert.match(stderr, /needs a backup before it is migrated.*disk is full/);
  assert.deepEqual(
    [status, query("PRAGMA user_version"), readdirSync(join(gateway.state, "backups"))],
    [1, "1", []],
  );
});
