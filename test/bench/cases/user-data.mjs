// Export, backup and restore, of a short conversation and a very long one.
import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { promisify } from "node:util";
import { databaseOf, sql } from "../../e2e/support/state.mjs";
import { elapsedMs } from "../bench.mjs";

/** Repeats the two real messages until there are `count`. */
const lengthen = (gateway, count) =>
  sql(
    databaseOf(gateway),
    `INSERT INTO entries SELECT transcript, position + 2 * value, turn, role, source, at, model, usage, receipt, blocks
     FROM generate_series(1, ${Math.ceil(count / 2) - 1}), entries ORDER BY 2`,
  );

export async function run(bench) {
  const rows = [];
  for (const messages of [100, bench.size(100_000)]) {
    const gateway = await bench.gateway();
    await gateway.client.turn("main", bench.text(1000));
    await gateway.stop();
    lengthen(gateway, messages);
    const timed = (words) =>
      elapsedMs(() =>
        promisify(execFile)("sh", ["-c", `"$0" ${words} >/dev/null`, gateway.binary], {
          cwd: gateway.dir,
          env: gateway.env,
        }),
      );
    rows.push({
      messages,
      "database MB": statSync(databaseOf(gateway)).size / 1e6,
      "Markdown ms": await timed("sessions export main"),
      "JSON ms": await timed("sessions export main --json"),
      "backup ms": await timed("backup saved"),
      "restore ms": await timed("restore saved"),
    });
  }
  return rows;
}
