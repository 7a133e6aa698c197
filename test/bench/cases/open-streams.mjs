// Memory with many turns streaming at once, the time to resume them all after kill -9, and what is left when idle.
import { setTimeout as sleep } from "node:timers/promises";
import { times, until } from "../../e2e/support/gateway.mjs";
import { cpuMs, elapsedMs, inParallel, residentMb } from "../bench.mjs";

const IDLE_SECONDS = 5;

export async function run(bench) {
  const rows = [];
  for (const turns of [100, 1000, 10_000].map((count) => bench.size(count))) {
    let streaming = 0;
    const gateway = await bench.gateway({
      config: { agents: { defaults: { maxConcurrent: turns } } },
      script: (call) => {
        call.stream(bench.text(100));
        streaming++;
      },
    });
    const runs = times(turns, String);
    await inParallel(turns, 500, (index) =>
      gateway.client.send(`s${index}`, bench.text(200), { idempotencyKey: runs[index] }),
    );
    await until(() => streaming === turns, "every turn to stream");
    const streamingMb = residentMb(gateway);

    await gateway.kill();
    gateway.model.script = (call) => call.say("done");
    const resumeMs = await elapsedMs(async () => {
      await gateway.start();
      await inParallel(turns, 64, (index) => gateway.client.wait(runs[index]));
    });

    await sleep(IDLE_SECONDS * 1000);
    const cpuBefore = cpuMs(gateway);
    await sleep(IDLE_SECONDS * 1000);
    rows.push({
      turns,
      "streaming MB": streamingMb,
      "all resumed ms": resumeMs,
      "idle again MB": residentMb(gateway),
      "idle CPU ms/s": (cpuMs(gateway) - cpuBefore) / IDLE_SECONDS,
    });
    await gateway.stop();
  }
  return rows;
}
