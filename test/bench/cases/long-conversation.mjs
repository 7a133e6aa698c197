// What one more turn costs as a conversation grows, beside merely posting its prompt to the model.
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { cpuMs, medianMs } from "../bench.mjs";

const SAMPLES = 25;

const bytesWritten = ({ child }) =>
  Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${child.pid}/io`, "utf8"))[1]);

function post(url, body) {
  return new Promise((resolve, reject) =>
    request(url, { method: "POST" }, (response) => resolve(text(response)))
      .on("error", reject)
      .end(JSON.stringify(body)),
  );
}

export async function run(bench) {
  let prompt;
  const answer = bench.text(200);
  const gateway = await bench.gateway({
    script: (call) => {
      prompt = call.body;
      call.say(answer);
    },
  });
  const turn = () => gateway.client.turn("long", bench.text(200));
  const rows = [];
  let messages = 0;
  for (const size of [50, 500, 5000].map((count) => bench.size(count))) {
    for (; messages < size; messages += 2) await turn();
    const [written, cpu] = [bytesWritten(gateway), cpuMs(gateway)];
    const turnMs = await medianMs(SAMPLES, turn);
    const row = {
      messages,
      "KB written/turn": (bytesWritten(gateway) - written) / SAMPLES / 1024,
      "CPU ms/turn": (cpuMs(gateway) - cpu) / SAMPLES,
      "turn ms": turnMs,
      "posting the prompt ms": await medianMs(SAMPLES, () =>
        post(`${gateway.model.url}/chat/completions`, prompt),
      ),
    };
    rows.push({ ...row, ratio: turnMs / row["posting the prompt ms"] });
    messages += 2 * SAMPLES;
  }
  return rows;
}
