import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { until } from "../../e2e/support/wait.mjs";

/** It only bounds a failure. Inference on a busy CPU is slow. */
export const PEER_TIMEOUT_MS = 300_000;

export const getPeerPath = (...segments) => resolve("build/integration", ...segments);

/**
 * Starts a server in a temporary directory, with none of the caller's environment, and waits until `healthUrl`
 * responds. Resolves to a function that kills it.
 */
export async function startPeerProcess({ program, args, env = {}, healthUrl }) {
  const directory = mkdtempSync("/var/tmp/holdfast-peer-");
  const child = spawn(program, args, {
    cwd: directory,
    env: { PATH: process.env.PATH, HOME: directory, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  for (const output of [child.stdout, child.stderr])
    output.on("data", (bytes) => {
      log += bytes;
    });
  const exited = once(child, "exit");
  async function stopProcess() {
    child.kill("SIGKILL");
    await exited;
    rmSync(directory, { recursive: true, force: true });
  }
  async function checkHealth() {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error("the process exited");
    return (await fetch(healthUrl).catch(() => undefined))?.ok;
  }
  try {
    await until(checkHealth, healthUrl, PEER_TIMEOUT_MS);
  } catch (cause) {
    await stopProcess();
    throw new Error(`${program} did not start:\n${log}`, { cause });
  }
  return stopProcess;
}
