import { setTimeout as sleep } from "node:timers/promises";

/** Long, because it only bounds a failure, and the machine may be busy. */
export const PATIENCE_MS = 60_000;

/** Resolves to the first truthy value of `probe`. */
export async function until(probe, what = String(probe), patienceMs = PATIENCE_MS) {
  const started = performance.now();
  for (;;) {
    const value = await probe();
    if (value) return value;
    const waited = performance.now() - started;
    if (waited > patienceMs) throw new Error(`gave up waiting for: ${what}`);
    await sleep(Math.min(100, 1 + waited / 20));
  }
}

export function withDeadline(promise, what, patienceMs = PATIENCE_MS) {
  let timer;
  const deadline = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`gave up waiting for: ${what}`)), patienceMs);
  });
  return Promise.race([promise, deadline]).finally(() => clearTimeout(timer));
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
