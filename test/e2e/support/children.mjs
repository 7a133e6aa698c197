// The processes that a gateway has started.
import { readdirSync, readFileSync } from "node:fs";

function stat(pid) {
  try {
    const [, name, parent] = /\((.*)\) \S (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return { pid: Number(pid), name, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

/** Zombies count too. */
export const childrenNamed = (gateway, name) =>
  readdirSync("/proc")
    .filter(Number)
    .map(stat)
    .filter((process) => process?.parent === gateway.child.pid && process.name === name)
    .map((process) => process.pid);
