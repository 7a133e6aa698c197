// For tests that look into the state folder, or kill a command at an exact point.
import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const databaseOf = (gateway) => join(gateway.state, "holdfast.db");

export const sql = (file, statement, ...options) =>
  execFileSync("sqlite3", [...options, "-cmd", ".timeout 10000", file, statement], {
    encoding: "utf8",
  }).trim();

/** The bytes of every regular file below `folder`, by path. */
export function filesBelow(folder) {
  const names = readdirSync(folder, { recursive: true }).sort();
  const files = names.filter((name) => lstatSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name))]));
}

/** Calls `start`, in which the binary is the last word of the shell command `wrapper`. */
export async function under(gateway, wrapper, start) {
  const { binary } = gateway;
  gateway.binary = join(gateway.dir, "wrapper");
  writeFileSync(gateway.binary, `#!/bin/sh\nexec ${wrapper} "${binary}" "$@"\n`, { mode: 0o755 });
  try {
    return await start();
  } finally {
    gateway.binary = binary;
  }
}

/** A wrapper under which the `count`-th system call of this name gets a `fault`, by default SIGKILL. */
export const faultAt = (call, count, fault = "signal=KILL") =>
  // The leak checker cannot run under a tracer.
  `env ASAN_OPTIONS=detect_leaks=0 strace --daemonize -o /dev/null -e trace=${call} -e inject=${call}:${fault}:when=${count}`;
