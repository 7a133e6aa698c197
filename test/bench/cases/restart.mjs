// From asking an idle gateway to restart until the next handshake, beside a cold start.
import { once } from "node:events";
import { elapsedMs, inParallel, medianMs, percentile } from "../bench.mjs";

export async function run(bench) {
  const gateway = await bench.gateway();
  const rows = [];
  for (const sessions of [1, bench.size(10_000)]) {
    await inParallel(sessions, 64, (index) => gateway.client.turn(`s${index}`, bench.text(200)));
    const restartMs = await medianMs(bench.size(50), async () => {
      await Promise.all([
        once(gateway.client.socket, "close"),
        gateway.client.request("gateway.restart.request"),
      ]);
      gateway.client = await gateway.connect();
    });
    const starts = [];
    while (starts.length < bench.size(20)) {
      await gateway.stop();
      starts.push(await elapsedMs(() => gateway.start()));
    }
    const startMs = percentile(starts, 0.5);
    rows.push({ sessions, "restart ms": restartMs, "cold start ms": startMs, ratio: restartMs / startMs });
  }
  return rows;
}
