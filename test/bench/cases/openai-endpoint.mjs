// Turns through /v1/chat/completions, against the same turns over the WebSocket.
import assert from "node:assert/strict";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { cpuMs, elapsedMs, inParallel } from "../bench.mjs";

const WIDTH = 16;

export async function run(bench) {
  let answer;
  const gateway = await bench.gateway({
    script: (call) => call.say(answer),
    config: { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } },
  });
  const agent = new Agent({ keepAlive: true });
  const options = { method: "POST", agent, headers: { authorization: `Bearer ${gateway.token}` } };
  const post = (body) =>
    new Promise((resolve, reject) =>
      request(`http://127.0.0.1:${gateway.port}/v1/chat/completions`, options, (response) =>
        resolve(text(response)),
      )
        .on("error", reject)
        .end(JSON.stringify(body)),
    );

  const rows = [];
  for (const [bytes, count] of [
    [200, 4000],
    [20_000, 1000],
  ]) {
    const content = bench.text(bytes);
    answer = bench.text(bytes);
    const turns = bench.size(count);
    const messages = [{ role: "user", content }];
    let baseline;
    for (const [way, turn] of [
      ["websocket", async (index) => (await gateway.client.turn(`s${bytes}-${index}`, content)).text],
      ["whole", () => post({ model: "holdfast", messages })],
      ["streamed", () => post({ model: "holdfast", messages, stream: true })],
    ]) {
      const cpuBefore = cpuMs(gateway);
      const totalMs = await elapsedMs(() =>
        inParallel(turns, WIDTH, async (index) => assert.ok((await turn(index)).includes(answer))),
      );
      baseline ??= totalMs;
      rows.push({
        way,
        bytes,
        "turns/s": (turns / totalMs) * 1000,
        "CPU ms/turn": (cpuMs(gateway) - cpuBefore) / turns,
        "time / websocket": totalMs / baseline,
      });
    }
  }
  agent.destroy();
  return rows;
}
