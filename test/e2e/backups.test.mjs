// `holdfast backup` and `holdfast restore`, as far as files go.
import assert from "node:assert/strict";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startGateway } from "./support/gateway.mjs";
import { databaseOf, faultAt, filesBelow, sql, under } from "./support/state.mjs";
import { obey, use } from "./support/tools.mjs";

const attachments = [{ fileName: "a.txt", mimeType: "text/plain", content: btoa("attached") }];
const drafts = (folder) => readdirSync(folder).filter((name) => name.includes("partial"));

/** A stopped gateway that has heard "before" and "after", and a backup from between the two. */
async function withBackup(t) {
  const gateway = await startGateway(t);
  await gateway.client.turn("main", "before", { attachments });
  const { path: backup } = await gateway.cliJson(["backup", "saved"]);
  await gateway.client.turn("main", "after");
  await gateway.kill();
  return { gateway, backup };
}

const said = (file) =>
  sql(file, "SELECT group_concat(blocks ->> '$[0].text') FROM entries WHERE role = 'user'", "-readonly");

async function refused(gateway, words, message) {
  const { status, stderr } = await gateway.cli(words);
  assert.match(stderr, message);
  assert.equal(status, 1);
}

test("a backup brings conversations, attachments, config, token and workspace to a new machine", async (t) => {
  const gateway = await startGateway(t);
  const { state, workspace, configFile, client } = gateway;
  await client.turn("main", "hello", { attachments });
  await gateway.cliJson(["cron", "add", "--name", "Tea", "--every", "1h", "--message", "Tea?"]);
  const history = await client.history("main");
  mkdirSync(join(workspace, "memory"));
  writeFileSync(join(workspace, "memory/a note.md"), "likes tea");
  writeFileSync(Buffer.from(`${workspace}/\xff`, "latin1"), "not UTF-8");
  writeFileSync(join(workspace, "run.sh"), "#!/bin/sh\n", { mode: 0o755 });
  symlinkSync("..", join(workspace, "up"));
  for (const name of ["token", ".env"]) writeFileSync(join(state, name), "SECRET=1\n");
  const config = readFileSync(configFile);

  const { path, warnings } = await gateway.cliJson(["backup", "new/place"]);
  assert.deepEqual(warnings, []);
  assert.deepEqual(readdirSync(path).sort(), [
    ...[".env", "attachments", "holdfast-backup.json", "holdfast.db", "holdfast.json", "outside", "token"],
  ]);
  for (const name of [".", ...readdirSync(path)])
    assert.equal(statSync(join(path, name)).mode & 0o77, 0, name);

  await gateway.kill();
  for (const lost of [state, workspace, configFile]) rmSync(lost, { recursive: true });
  assert.deepEqual((await gateway.cliJson(["restore", path])).warnings, []);
  assert.deepEqual(readFileSync(configFile), config);
  for (const name of ["token", ".env"]) assert.equal(readFileSync(join(state, name), "utf8"), "SECRET=1\n");
  assert.equal(readFileSync(join(workspace, "memory/a note.md"), "utf8"), "likes tea");
  assert.equal(readFileSync(Buffer.from(`${workspace}/\xff`, "latin1"), "utf8"), "not UTF-8");
  assert.equal(statSync(join(workspace, "run.sh")).mode & 0o777, 0o700);
  assert.equal(readlinkSync(join(workspace, "up")), "..");

  await gateway.start();
  assert.deepEqual(await gateway.client.history("main"), history);
  const [digest] = readdirSync(join(state, "attachments"));
  assert.equal(atob((await gateway.client.request("attachments.get", { digest })).content), "attached");
  assert.equal((await gateway.client.request("cron.list")).jobs[0].name, "Tea");
});

test("a backup replaces nothing, holds no other backup, and needs neither a gateway nor a valid config", async (t) => {
  const { gateway, backup } = await withBackup(t);
  await refused(gateway, ["backup", backup], /exists, and a backup replaces nothing/);
  await refused(gateway, ["backup", gateway.configFile], /exists/);
  assert.equal(said(join(backup, "holdfast.db")), "before");

  const first = await gateway.cliJson(["backup"]);
  assert.ok(first.path.startsWith(join(gateway.state, "backups/holdfast-")));
  assert.equal(said(join(first.path, "holdfast.db")), "before,after");
  const inside = [
    await gateway.cliJson(["backup", "workspace"]),
    await gateway.cliJson(["backup", "workspace"]),
  ];
  assert.notEqual(inside[0].path, inside[1].path);
  assert.equal(inside[1].files, first.files);

  writeFileSync(join(gateway.workspace, "large"), "");
  assert.equal((await gateway.cliJson(["backup", "--no-workspaces"])).files, first.files);
  writeFileSync(gateway.configFile, "{ typo");
  assert.match((await gateway.cliJson(["backup"])).warnings[0], /workspaces outside the state folder/);
});

test("a folder that only holds a backup's manifest is still backed up", async (t) => {
  const gateway = await startGateway(t);
  const before = await gateway.cliJson(["backup"]);
  mkdirSync(join(gateway.workspace, "notes"));
  for (const name of ["holdfast-backup.json", "holdfast.db", "notes/holdfast-backup.json"])
    writeFileSync(join(gateway.workspace, name), "{}");
  assert.equal((await gateway.cliJson(["backup"])).files, before.files + 3);
});

test("an agent whose workspace is the state folder cannot read the backups in it", async (t) => {
  const gateway = await startGateway(t, { script: obey });
  await gateway.stop();
  gateway.configure({ agents: { defaults: { workspace: gateway.state } } });
  await gateway.start();
  const { path } = await gateway.cliJson(["backup"]);
  writeFileSync(join(gateway.state, "note"), gateway.token);
  assert.ok((await use(gateway, "read", { path: "note" })).includes(gateway.token));
  assert.ok(!(await use(gateway, "read", { path: join(path, "holdfast.json") })).includes(gateway.token));
});

test("a backup that is killed or finds the disk full leaves no half backup", async (t) => {
  const { gateway } = await withBackup(t);
  const target = join(gateway.dir, "next");
  const run = (fault) => under(gateway, fault, () => gateway.cli(["backup", target]));
  for (const call of ["pwrite64", "write", "fdatasync", "fsync"]) {
    const { status, stderr } = await run(faultAt(call, 2, "error=ENOSPC"));
    assert.match(stderr, /disk is full|No space left|disk I\/O error/, call);
    assert.deepEqual([status, existsSync(target), drafts(gateway.dir)], [1, false, []]);
  }
  let kills = 0;
  while (!existsSync(target))
    assert.equal((await run(faultAt("rename", ++kills))).status === 0, existsSync(target));
  assert.ok(kills > 2);
  assert.deepEqual(drafts(gateway.dir), []);
  await gateway.cliJson(["restore", target]);
});

test("a restore that would have to replace a mount point is refused before it begins", async (t) => {
  const { gateway, backup } = await withBackup(t);
  const mount = 'mount -t tmpfs volume "$HOLDFAST_STATE_DIR/attachments" && exec "$@"';
  await under(gateway, `unshare --map-root-user --mount sh -c '${mount}' -`, () =>
    refused(gateway, ["restore", backup], /attachments is a mount point/),
  );
  await gateway.start();
  assert.equal(said(databaseOf(gateway)), "before,after");
});

test("a restore is refused, and changes nothing, while a gateway runs or if the backup is not sound", async (t) => {
  const { gateway, backup } = await withBackup(t);
  await gateway.start();
  await refused(gateway, ["restore", backup], /a gateway is running/);
  await gateway.stop();

  const spoilt = join(gateway.dir, "spoilt");
  const [file, manifest] = [join(spoilt, "holdfast.db"), join(spoilt, "holdfast-backup.json")];
  const cutShort = () => writeFileSync(file, readFileSync(file).subarray(0, 50_000));
  const harms = [
    [spoilt, cutShort, /damaged: holdfast.db has changed/],
    [spoilt, () => rmSync(join(spoilt, "attachments"), { recursive: true }), /attachments\/\w+ is missing/],
    [spoilt, () => writeFileSync(manifest, "{"), /damaged: holdfast-backup.json/],
    [spoilt, () => writeFileSync(manifest, "{}"), /never finished/],
    [file, cutShort, /spoilt\/holdfast.db.*malformed/],
    [file, () => writeFileSync(file, ""), /is empty/],
    [file, () => writeFileSync(file, "words ".repeat(500)), /not a database/],
    [file, () => sql(file, "PRAGMA user_version = 999"), /version 999.*newer release/],
    [file, () => sql(file, "PRAGMA application_id = 1"), /not a Holdfast database/],
    [gateway.workspace, () => {}, /is not a backup/],
    ["nowhere", () => {}, /there is no backup/],
  ];
  const kept = () => ({ ...filesBelow(gateway.state), "holdfast.db-shm": 0, "holdfast.db-wal": 0 });
  const before = kept();
  for (const [source, harm, message] of harms) {
    rmSync(spoilt, { recursive: true, force: true });
    cpSync(backup, spoilt, { recursive: true });
    harm();
    await refused(gateway, ["restore", source], message);
    assert.deepEqual(kept(), before);
  }
});

test("a restore sets aside what it replaces, even a damaged database, and can be undone", async (t) => {
  const { gateway, backup } = await withBackup(t);
  writeFileSync(join(gateway.workspace, "newer"), "");
  const { setAside, warnings } = await gateway.cliJson(["restore", backup]);
  assert.equal(said(databaseOf(gateway)), "before");
  assert.equal(warnings.filter((warning) => /was left as it is/.test(warning)).length, 2);
  assert.ok(existsSync(join(gateway.workspace, "newer")));

  writeFileSync(databaseOf(gateway), "ruined");
  const undone = await gateway.cliJson(["restore", setAside]);
  assert.equal(said(databaseOf(gateway)), "before,after");
  assert.equal(readFileSync(join(undone.setAside, "holdfast.db"), "utf8"), "ruined");
});

test("a restore finishes even if nothing can be moved into the backups folder", async (t) => {
  const { gateway, backup } = await withBackup(t);
  symlinkSync(join(gateway.dir, "unplugged/disk"), join(gateway.state, "backups"));
  const { setAside } = await gateway.cliJson(["restore", backup]);
  assert.ok(setAside.startsWith(`${databaseOf(gateway)}-before-restore-`));
  assert.equal(said(join(setAside, "holdfast.db")), "before,after");
  assert.equal(said(databaseOf(gateway)), "before");
  await gateway.start();
});

test("a restore that is killed at any point leaves the old state or the new, or says that it must be repeated", async (t) => {
  const { gateway, backup } = await withBackup(t);
  const original = join(gateway.dir, "original");
  cpSync(gateway.state, original, { recursive: true });
  const backups = join(gateway.state, "backups");
  const outcomes = new Set();
  for (let count = 1, status; status !== 0; count++) {
    rmSync(gateway.state, { recursive: true });
    cpSync(original, gateway.state, { recursive: true });
    ({ status } = await under(gateway, faultAt("rename", count), () => gateway.cli(["restore", backup])));
    if (existsSync(`${databaseOf(gateway)}-restoring`)) {
      outcomes.add("halfway");
      await refused(gateway, ["gateway", "run"], /run `holdfast restore` again/);
    } else {
      outcomes.add(said(databaseOf(gateway)));
    }
    if (status !== 0) await gateway.cliJson(["restore", backup]);
    assert.equal(said(databaseOf(gateway)), "before");
    assert.equal(readdirSync(join(gateway.state, "attachments")).length, 1);
    assert.equal(said(join(backups, readdirSync(backups).sort()[0], "holdfast.db")), "before,after");
    assert.deepEqual(drafts(gateway.state), []);
  }
  assert.deepEqual([...outcomes], ["before,after", "halfway", "before"]);
});
