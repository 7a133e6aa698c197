// Clocks that a test sets, through libfaketime.
import { execFileSync } from "node:child_process";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The options of a test that fakes a clock. */
export const WITH_CLOCK = {
  skip: process.env.HOLDFAST_PRESET === "sanitize" && "libfaketime cannot start under AddressSanitizer",
};

/** libfaketime cannot do it after a kill. */
function removeSharedMemoryAtExit(gateway) {
  const spawn = gateway.spawn.bind(gateway);
  gateway.spawn = () => {
    spawn();
    const { child } = gateway;
    child.once("exit", () => {
      for (const name of ["faketime_shm", "sem.faketime_sem"])
        rmSync(`/dev/shm/${name}_${child.pid}`, { force: true });
    });
  };
}

/** For a gateway that is not yet started. Returns what sets its time, in libfaketime's notation. */
export function fakeTime(gateway, env = {}) {
  // Not asked of the faketime command, which fails if a killed process with its pid left a semaphore behind.
  const files = execFileSync("dpkg-query", ["--listfiles", "libfaketime"], { encoding: "utf8" }).split("\n");
  removeSharedMemoryAtExit(gateway);
  const file = join(gateway.dir, "clock");
  Object.assign(gateway.env, {
    LD_PRELOAD: files.find((name) => name.includes("libfaketimeMT.so")),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
    ...env,
  });
  return (time) => {
    writeFileSync(`${file}.new`, time);
    renameSync(`${file}.new`, file);
  };
}
