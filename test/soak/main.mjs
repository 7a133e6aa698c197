// The real binary under mixed load. It is killed every few seconds for the first half of the time, and then
// left to run, so that a leak can show. usage: main.mjs [MINUTES]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, residentMb } from "../bench/bench.mjs";
import { Gateway, times, until } from "../e2e/support/gateway.mjs";
import { spoolFolders, UNRESTRICTED } from "../e2e/support/tools.mjs";

const totalMs = Number(process.argv[2] ?? 30) * 60_000;
const started = performance.now();
const progress = () => (performance.now() - started) / totalMs;

const CALLS = {
  exec: (id) => ["exec", { command: `echo ${id} >> effects; sleep 0.2` }],
  task: (id) => ["exec", { command: `sleep 0.3; echo ${id} >> effects`, background: true }],
  write: (id) => ["write", { path: "note.txt", content: id }],
  spawn: (id) => ["sessions_spawn", { task: `stream ${id}-child`, cleanup: "delete" }],
};
const KINDS = [...Object.keys(CALLS), "stream", "stream", ...times(14, () => "say")];

async function script(call) {
  const [, kind, id] = /(\w+) (job\S+)$/.exec(call.prompt.split("\n").at(-1)) ?? [];
  if (CALLS[kind] && call.results.length === 0) return call.call(...CALLS[kind](id));
  for (let piece = 0; kind === "stream" && piece < 10; piece++) {
    call.stream("word ");
    await sleep(30);
  }
  call.say(`done ${id}.`);
}

const gateway = await Gateway.create({ config: UNRESTRICTED, script });
const database = join(gateway.state, "holdfast.db");
const counts = { turns: 0, kills: 0, commands: 0 };

/** Sends again under the same key until it has the answer, as a client's outbox does. */
async function lane(number) {
  for (let index = 0; progress() < 1; index++) {
    const [id, kind] = [`job${number}-${index}`, KINDS[Math.floor(Math.random() * KINDS.length)]];
    const attempt = async ({ client }) => {
      client.record = false;
      await client.send(`s${number}-${index >> 4}`, `${kind} ${id}`, { idempotencyKey: id });
      return client.wait(id);
    };
    const { text } = await until(() => attempt(gateway).catch(() => {}), `an end of ${id}`);
    assert.ok(text.endsWith(`done ${id}.`), `${kind} ${id} ended with: ${text}`);
    counts.turns++;
    counts.commands += Number(kind === "exec" || kind === "task");
    await sleep(Math.random() * 500);
  }
}

async function killThenWatch() {
  while (progress() < 0.5) {
    await sleep(3000 + Math.random() * 5000);
    await gateway.crash();
    counts.kills++;
  }
  const samples = [];
  while (progress() < 1) {
    samples.push({
      "memory MB": residentMb(gateway),
      descriptors: readdirSync(`/proc/${gateway.child.pid}/fd`).length,
      "WAL MB": statSync(`${database}-wal`).size / 2 ** 20,
      "spool folders": spoolFolders(gateway).length,
    });
    await sleep(1000);
  }
  return samples;
}

try {
  await gateway.start();
  gateway.model.record = false;
  const job = {
    schedule: { kind: "every", everyMs: 5000 },
    payload: { kind: "agentTurn", message: "say jobcron" },
  };
  await gateway.client.request("cron.add", { ...job, name: "soak", delivery: { mode: "none" } });
  const [samples] = await Promise.all([killThenWatch(), ...times(8, lane)]);
  await until(() => spoolFolders(gateway).length === 0, "the spool to empty");
  assert.equal(await gateway.stop(), 0);

  // The first third is left for caches to fill.
  const third = Math.floor(samples.length / 3);
  const median = (part, figure) =>
    percentile(
      part.map((sample) => sample[figure]),
      0.5,
    );
  const rows = Object.keys(samples[0]).map((figure) => ({
    figure,
    earlier: median(samples.slice(third, 2 * third), figure),
    later: median(samples.slice(2 * third), figure),
  }));
  console.log(counts);
  console.table(rows);
  for (const { figure, earlier, later } of rows) assert.ok(later <= earlier * 1.15 + 3, `${figure} grew`);
  const effects = readFileSync(join(gateway.workspace, "effects"), "utf8").trim().split("\n");
  assert.equal(new Set(effects).size, effects.length, "a command ran twice");
  assert.equal(effects.length, counts.commands, "a command never ran");
  assert.deepEqual(gateway.model.refusals, []);
  assert.equal(execFileSync("sqlite3", [database, "PRAGMA integrity_check"], { encoding: "utf8" }), "ok\n");
} finally {
  await gateway.dispose();
}
