// What jobs that are not due cost: processor time while idle, memory, and the time to start.
import { setTimeout as sleep } from "node:timers/promises";
import { cpuMs, elapsedMs, inParallel, residentMb } from "../bench.mjs";

export async function run(bench) {
  // Long enough to include the scheduler's look at the clock, which comes once a minute.
  const idleMs = bench.size(65_000);
  const sides = [];
  for (const jobs of [0, 10, bench.size(10_000)]) {
    const gateway = await bench.gateway();
    const month = 1 + ((new Date().getUTCMonth() + 6) % 12);
    await inParallel(jobs, 32, () =>
      gateway.client.request("cron.add", {
        schedule: {
          kind: "cron",
          expr: `${Math.floor(bench.random() * 60)} 9 * ${month} *`,
          tz: "Europe/Berlin",
        },
        payload: { message: bench.text(200) },
      }),
    );
    await gateway.stop();
    const startMs = await elapsedMs(() => gateway.start());
    // The scheduler answers only once it has loaded its jobs.
    const { id } = await gateway.client.request("cron.add", {
      schedule: { at: "1w" },
      payload: { message: "x" },
    });
    await gateway.client.request("cron.remove", { id });
    sides.push({ jobs, gateway, startMs });
  }
  const before = sides.map(({ gateway }) => cpuMs(gateway));
  await sleep(idleMs);
  return sides.map(({ jobs, gateway, startMs }, index) => ({
    jobs,
    "idle CPU ms/min": ((cpuMs(gateway) - before[index]) / idleMs) * 60_000,
    "start ms": startMs,
    "resident MB": residentMb(gateway),
  }));
}
