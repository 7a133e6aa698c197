// What a plugin costs: a typed round trip, a turn that a hook answers, and start time and memory.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { elapsedMs, medianMs, percentile, residentMb } from "../bench.mjs";
import { nativeProgram } from "../load.mjs";

const TURNS_PER_SESSION = 20;

async function startMs(gateway, count) {
  const samples = [];
  while (samples.length < count) {
    await gateway.stop();
    samples.push(await elapsedMs(() => gateway.start()));
  }
  gateway.client.record = false;
  return percentile(samples, 0.5);
}

export async function run(bench) {
  const entry = { path: nativeProgram("libbench_plugin.so") };
  const rows = [];
  for (const [plugin, entries] of [
    ["none", {}],
    ["disabled", { echo: { ...entry, enabled: false } }],
    ["loaded", { echo: entry }],
  ]) {
    // Without the hook, a model that answers at once does the echoing.
    const gateway = await bench.gateway({
      config: { plugins: { entries } },
      script: (call) => call.say(call.prompt),
    });
    const row = { plugin, "start ms": await startMs(gateway, bench.quick ? 2 : 25) };
    row["start / none"] = row["start ms"] / (rows[0] ?? row)["start ms"];
    row["idle MB"] = residentMb(gateway);
    row.threads = readdirSync(`/proc/${gateway.child.pid}/task`).length;
    for (const bytes of [200, 20_000]) {
      const message = bench.text(bytes);
      row[`${bytes} B turn ms`] = await medianMs(bench.size(1000), async (index) => {
        const session = `s${bytes}-${Math.floor(index / TURNS_PER_SESSION)}`;
        assert.equal((await gateway.client.turn(session, message)).text, message);
      });
    }
    if (plugin === "loaded")
      row["round trip µs"] = 1000 * (await gateway.client.turn("trips", `trips ${bench.size(50_000)}`)).text;
    rows.push(row);
  }
  return rows;
}
