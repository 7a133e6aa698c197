// Durable turns against a model that answers at once, beside the bare store and on a slow disk.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { times } from "../../e2e/support/gateway.mjs";
import { cpuMs, percentile } from "../bench.mjs";
import { nativeProgram, steadyLoad } from "../load.mjs";

/** The disk's own share of every commit. On a shared host it changes from minute to minute. */
function medianSyncMs(file) {
  const descriptor = openSync(file, "w");
  const samples = times(200, () => {
    writeSync(descriptor, Buffer.alloc(4096), 0, 4096, 0);
    const began = performance.now();
    fdatasyncSync(descriptor);
    return performance.now() - began;
  });
  closeSync(descriptor);
  return percentile(samples, 0.5);
}

export async function run(bench) {
  let answer;
  const script = (call) => call.say(answer);
  const measure = async (gateway, sessions, bytes, fullTurns) => {
    answer = bench.text(bytes);
    const turns = bench.size(fullTurns);
    const turn = async (session, message) =>
      assert.equal((await gateway.client.turn(session, message)).text, answer);
    const cpuBefore = cpuMs(gateway);
    const figures = await steadyLoad({ turn, message: bench.text(bytes), sessions, turns });
    return {
      sessions,
      bytes,
      ...figures,
      "CPU ms/turn": (cpuMs(gateway) - cpuBefore) / turns,
      "disk's sync ms": medianSyncMs(join(gateway.dir, "sync-probe")),
    };
  };

  const gateway = await bench.gateway({ script });
  await measure(gateway, 4, 200, 1000);
  const rows = [];
  for (const shape of [
    [1, 200, 2000],
    [64, 200, 20_000],
    [1, 20_000, 500],
    [64, 20_000, 2000],
  ])
    rows.push({ what: "gateway", ...(await measure(gateway, ...shape)) });

  const slowDisk = await bench.gateway({ script, env: { LD_PRELOAD: nativeProgram("libslow_sync.so") } });
  rows.push({ what: "gateway, 5 ms added to each sync", ...(await measure(slowDisk, 64, 200, 10_000)) });

  for (const sessions of [1, 64]) {
    const parameters = [
      join(gateway.dir, `limit${sessions}.db`),
      sessions,
      bench.size(sessions > 1 ? 20_000 : 2000),
    ];
    const rate = Number(execFileSync(nativeProgram("store_limit"), parameters));
    rows.push({ what: "the store alone", sessions, bytes: 200, "turns/s": rate });
  }
  return rows;
}
