// Opening a conversation and the list of sessions, as each grows a hundredfold.
import assert from "node:assert/strict";
import { inParallel, medianMs } from "../bench.mjs";

export async function run(bench) {
  const answer = bench.text(400);
  const gateway = await bench.gateway({ script: (call) => call.say(answer) });
  const { client } = gateway;
  const rows = [];
  let stored = 0;
  for (const size of [100, bench.size(10_000)]) {
    await inParallel(size - stored, 64, (index) => client.turn(`s${stored + index}`, bench.text(200)));
    // A command and its reply are two messages, and spare the model a prompt that grows with each.
    await inParallel((size - stored) / 2, 16, () => client.turn("long", "/status"));
    stored = size;
    const listed = async (limit) =>
      assert.equal((await client.request("sessions.list", { limit })).count, limit);
    const read = async (limit) => assert.equal((await client.history("long", { limit })).length, limit);
    rows.push({
      "sessions, messages": size,
      "newest 100 messages ms": await medianMs(20, () => read(100)),
      "all messages ms": await medianMs(5, () => read(size)),
      "newest 100 sessions ms": await medianMs(20, () => listed(100)),
      "all sessions ms": await medianMs(5, () => listed(size)),
      "holdfast sessions ms": await medianMs(5, () => gateway.cliJson(["sessions"])),
    });
  }
  const growth = Object.fromEntries(Object.keys(rows[0]).map((key) => [key, rows[1][key] / rows[0][key]]));
  return [...rows, { ...growth, "sessions, messages": "ratio" }];
}
