import { join } from "node:path";
import { freePort } from "../../e2e/support/ports.mjs";
import { getPeerPath, startPeerProcess } from "./peer-process.mjs";

/** llama.cpp's server with the real model. Resolves to `{ origin, stop }`. */
export async function startLlamaServer({ contextTokens = 8192 } = {}) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const options = {
    model: getPeerPath("model/model.gguf"),
    "chat-template-file": join(import.meta.dirname, "chat-template.jinja"),
    host: "127.0.0.1",
    port,
    "ctx-size": contextTokens,
    parallel: 1,
    // Its threads spin while they wait for each other, which is much slower than one thread on a busy machine.
    threads: 1,
    temp: 0,
    "n-predict": 48,
  };
  const stop = await startPeerProcess({
    program: getPeerPath("llama-cpp/bin/llama-server"),
    args: ["--offline", ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)])],
    healthUrl: `${origin}/health`,
  });
  return { origin, stop };
}
