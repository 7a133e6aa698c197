// A turn that reads files through a script, against one that reads them directly; and the cost of Code Mode and
// MCP to a gateway that does not use them.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { times } from "../../e2e/support/gateway.mjs";
import { elapsedMs, medianMs, percentile, residentMb } from "../bench.mjs";

const reportOr = (ask) => (call) => (call.results.length > 0 ? call.say(call.results.at(-1)) : ask(call));

async function startCosts(bench, gateways) {
  const samples = gateways.map(() => []);
  for (let round = 0; round < bench.size(50); round++)
    for (const [index, gateway] of gateways.entries()) {
      await gateway.stop();
      samples[index].push(await elapsedMs(() => gateway.start()));
    }
  return samples.map((list) => percentile(list, 0.5));
}

const compare = (what, off, on) => ({ what, off, on, "on / off": on / off });

export async function run(bench) {
  const off = await bench.gateway();
  const unused = { mcp: { servers: { spare: { command: "true", enabled: false } } } };
  const on = await bench.gateway({ config: { tools: { codeMode: true }, ...unused } });
  const rows = [
    compare("start, unused (ms)", ...(await startCosts(bench, [off, on]))),
    compare("memory, unused (MB)", residentMb(off), residentMb(on)),
  ];
  let sessions = 0;
  for (const reads of [1, 100]) {
    const content = bench.text(2000);
    for (const { workspace } of [off, on]) writeFileSync(join(workspace, "file.txt"), content);
    off.model.script = reportOr((call) => call.callAll(times(reads, () => ["read", { path: "file.txt" }])));
    const code = `return (await Promise.all(Array.from({ length: ${reads} }, () => read({ path: "file.txt" })))).at(-1)`;
    on.model.script = reportOr((call) => call.call("exec", { code }));
    const turnMs = (gateway) =>
      medianMs(bench.size(100), async () =>
        assert.ok((await gateway.client.turn(`s${sessions++}`, "go")).text.includes(content)),
      );
    rows.push(compare(`turn with ${reads} reads (ms)`, await turnMs(off), await turnMs(on)));
  }
  return rows;
}
