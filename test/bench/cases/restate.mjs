// The same durable turn on Restate and on Holdfast, in one run, with one model.
// Restate has less to do: no system prompt, no tools and no streaming to its client.
import assert from "node:assert/strict";
import { cpuMs, elapsedMs, residentMb } from "../bench.mjs";
import { steadyLoad } from "../load.mjs";
import { Restate } from "../peers/restate.mjs";

async function measure(bench, runtime, answer) {
  const total = (figure) => runtime.processes.reduce((sum, child) => sum + figure({ child }), 0);
  const turn = async (session, message) => assert.equal(await runtime.turn(session, message), answer);
  const load = (sessions, turns) =>
    steadyLoad({ turn, message: bench.text(50), sessions, turns: bench.size(turns) });
  await runtime.stop();
  const startMs = await elapsedMs(() => runtime.start());
  const idleMb = total(residentMb);
  await load(4, 3000);
  const alone = await load(1, 2000);
  const cpuBefore = total(cpuMs);
  const busy = await load(64, 30_000);
  const cpu = (total(cpuMs) - cpuBefore) / bench.size(30_000);
  await runtime.stop();
  return {
    "turns/s, 64 sessions": busy["turns/s"],
    "CPU ms/turn": cpu,
    "lone turn ms": alone["p50 ms"],
    "start ms": startMs,
    "idle MB": idleMb,
  };
}

export async function run(bench) {
  const answer = bench.text(350);
  const gateway = await bench.gateway({ script: (call) => call.say(answer) });
  const holdfast = await measure(
    bench,
    {
      get processes() {
        return [gateway.child];
      },
      start: async () => {
        await gateway.start();
        gateway.client.record = false;
      },
      stop: () => gateway.stop(),
      turn: async (session, message) => (await gateway.client.turn(session, message)).text,
    },
    answer,
  );
  const peer = await Restate.create(gateway.dir, gateway.model.url);
  try {
    await peer.start();
    const restate = await measure(bench, peer, answer);
    return Object.keys(holdfast).map((figure) => ({
      figure,
      Holdfast: holdfast[figure],
      Restate: restate[figure],
      ratio: holdfast[figure] / restate[figure],
    }));
  } finally {
    await peer.stop();
  }
}
