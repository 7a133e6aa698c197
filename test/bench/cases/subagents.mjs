// From a message that spawns subagents until their parent has heard from them all.
import { times, withDeadline } from "../../e2e/support/gateway.mjs";
import { medianMs } from "../bench.mjs";

export async function run(bench) {
  const gateway = await bench.gateway({
    config: { agents: { defaults: { subagents: { maxChildrenPerAgent: 64 } } } },
  });
  const task = bench.text(200);
  const rows = [];
  for (const children of [1, 8, 64]) {
    const ms = await medianMs(bench.size(50), async (round) => {
      const allHeard = new Promise((resolve) => {
        gateway.model.script = (call) => {
          if (call.messages.at(-1).role === "user" && call.prompt.endsWith("fan out"))
            return call.callAll(times(children, () => ["sessions_spawn", { task }]));
          call.say("done");
          if (call.texts("user").join("\n").split("ended: succeeded").length > children) resolve();
        };
      });
      await gateway.client.turn(`s${children}-${round}`, "fan out");
      await withDeadline(allHeard, "every subagent to report");
    });
    const each = ms / children;
    rows.push({ children, "p50 ms": ms, "ms/child": each, ratio: each / (rows[0]?.["ms/child"] ?? each) });
  }
  return rows;
}
