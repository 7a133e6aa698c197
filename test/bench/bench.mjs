// What a benchmark is given.
import { readdirSync, readFileSync } from "node:fs";
import { Gateway, times } from "../e2e/support/gateway.mjs";

export function percentile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))];
}

export async function elapsedMs(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs `work(index)` `count` times, one after another. */
export async function medianMs(count, work) {
  const samples = [];
  for (let index = 0; index < count; index++) samples.push(await elapsedMs(() => work(index)));
  return percentile(samples, 0.5);
}

/** Runs `work(index, lane)` `count` times, `width` at once. */
export async function inParallel(count, width, work) {
  let next = 0;
  await Promise.all(
    times(width, async (lane) => {
      while (next < count) await work(next++, lane);
    }),
  );
}

/** The processor time that the gateway's live threads have used. */
export function cpuMs({ child }) {
  const nanoseconds = (task) =>
    Number.parseInt(readFileSync(`/proc/${child.pid}/task/${task}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${child.pid}/task`).reduce((sum, task) => sum + nanoseconds(task) / 1e6, 0);
}

export function residentMb({ child }) {
  return /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1] / 1024;
}

export class Bench {
  #state;
  #gateways = [];

  constructor(seed, quick) {
    this.#state = (seed % 2147483646) + 1;
    this.quick = quick;
  }

  /** `full`, or a small part of it under --quick. */
  size(full) {
    return this.quick ? Math.ceil(full / 50) : full;
  }

  /** In [0, 1), from the seed. */
  random() {
    this.#state = (this.#state * 48271) % 2147483647;
    return this.#state / 2147483647;
  }

  /** Made-up words. */
  text(bytes) {
    let text = "";
    while (text.length < bytes)
      text += `${this.random()
        .toString(36)
        .slice(2, 4 + this.random() * 7)} `;
    return `${text.slice(0, bytes - 1)}.`;
  }

  /** A started gateway whose model and client keep no record. It takes the options of `Gateway.create`. */
  async gateway(options) {
    const gateway = await Gateway.create(options);
    this.#gateways.push(gateway);
    await gateway.start();
    gateway.model.record = false;
    gateway.client.record = false;
    return gateway;
  }

  async dispose() {
    for (const gateway of this.#gateways) await gateway.dispose();
  }
}
