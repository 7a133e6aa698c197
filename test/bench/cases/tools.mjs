// What one tool call, with the second model request that it needs, adds to a turn.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { UNRESTRICTED } from "../../e2e/support/tools.mjs";
import { medianMs } from "../bench.mjs";

export async function run(bench) {
  const gateway = await bench.gateway({ config: UNRESTRICTED });
  const [small, large] = [bench.text(200), bench.text(200_000)];
  writeFileSync(join(gateway.workspace, "small"), small);
  writeFileSync(join(gateway.workspace, "large"), `${large}<0>`);
  const cases = [
    ["warm-up", () => ["exec", { command: "true" }], "[no output]"],
    ["no tool", undefined, "plain"],
    ["exec true", () => ["exec", { command: "true" }], "[no output]"],
    ["read 200 B", () => ["read", { path: "small" }], small],
    ["read 50 KB of 200 KB", () => ["read", { path: "large" }], large.slice(0, 200)],
    ["write 200 B", () => ["write", { path: "out", content: small }], "Wrote"],
    ["write 200 KB", () => ["write", { path: "out", content: large }], "Wrote"],
    [
      "edit 200 KB",
      (n) => ["edit", { path: "large", edits: [{ oldText: `<${n}>`, newText: `<${n + 1}>` }] }],
      "Edited",
    ],
  ];
  const rows = [];
  for (const [name, callFor, expected] of cases) {
    const ms = await medianMs(bench.size(300), async (index) => {
      gateway.model.script = (call) =>
        callFor && call.results.length === 0
          ? call.call(...callFor(index))
          : call.say(call.results[0]?.slice(0, 200) ?? "plain");
      assert.ok(
        (await gateway.client.turn(`s${rows.length}-${index}`, "go")).text.startsWith(expected),
        name,
      );
    });
    rows.push({ turn: name, "p50 ms": ms });
  }
  const plain = rows[1]["p50 ms"];
  return rows
    .slice(1)
    .map((row) => ({ ...row, "added ms": row["p50 ms"] - plain, ratio: row["p50 ms"] / plain }));
}
