// Start time and idle memory, as the store grows.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { elapsedMs, percentile, residentMb } from "../bench.mjs";

/** Copies the one real session, with its ten messages and five turns, `count` times. */
function multiply(gateway, count) {
  const file = join(
    gateway.state,
    readdirSync(gateway.state).find((name) => /\.(db|sqlite)$/.test(name)),
  );
  const copy = (table, changes) => `
    CREATE TEMP TABLE copied AS SELECT ${table}.*, n FROM numbers, ${table} ORDER BY n;
    UPDATE copied SET ${changes}; ALTER TABLE copied DROP COLUMN n;
    INSERT INTO ${table} SELECT * FROM copied; DROP TABLE copied;`;
  execFileSync("sqlite3", [
    "-bail",
    file,
    `BEGIN; CREATE TEMP TABLE numbers AS SELECT value AS n FROM generate_series(1, ${count});
    ${copy("sessions", "key = key || n, transcript = n")}
    ${copy("entries", "transcript = n")}
    ${copy("turns", "id = rowid, run = run || n, session = session || n, transcript = n")}
    COMMIT;`,
  ]);
}

export async function run(bench) {
  const rows = [];
  for (const sessions of [0, 1000, 10_000, 100_000].map((count) => bench.size(count))) {
    const gateway = await bench.gateway();
    if (sessions > 0) for (let index = 0; index < 5; index++) await gateway.client.turn("s", bench.text(200));
    await gateway.stop();
    if (sessions > 0) multiply(gateway, sessions);
    const starts = [];
    for (let index = 0; index < 9; index++) {
      await gateway.stop();
      starts.push(await elapsedMs(() => gateway.start()));
    }
    rows.push({
      sessions,
      messages: sessions * 10,
      "start ms": percentile(starts, 0.5),
      "idle MB": residentMb(gateway),
    });
    await gateway.stop();
  }
  return rows.map((row) => ({ ...row, "start, to empty": row["start ms"] / rows[0]["start ms"] }));
}
