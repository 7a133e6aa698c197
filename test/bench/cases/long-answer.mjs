// An answer that arrives in small pieces. Each delta event carries all the text so far, yet the cost is linear.
import assert from "node:assert/strict";
import { setImmediate as nextTick } from "node:timers/promises";
import { cpuMs, elapsedMs } from "../bench.mjs";

const PIECE_BYTES = 20;

export async function run(bench) {
  let pieces;
  const piece = bench.text(PIECE_BYTES);
  const gateway = await bench.gateway({
    script: async (call) => {
      for (let index = 0; index < pieces; index++) {
        call.stream(piece);
        await nextTick();
      }
      call.say();
    },
  });
  let received = 0;
  gateway.client.socket.on("message", (data) => {
    received += data.length;
  });
  const rows = [];
  for (const bytes of [10_000, 100_000, 1_000_000].map((size) => bench.size(size))) {
    pieces = bytes / PIECE_BYTES;
    received = 0;
    const cpuBefore = cpuMs(gateway);
    const ms = await elapsedMs(async () =>
      assert.equal((await gateway.client.turn(`s${bytes}`, "go")).text.length, bytes),
    );
    rows.push({
      bytes,
      ms,
      "CPU µs/piece": ((cpuMs(gateway) - cpuBefore) * 1000) / pieces,
      "traffic, to the answer": received / bytes,
    });
  }
  return rows;
}
