// A port is unbound while its gateway boots or is down, so a free one may still be another test's. Each
// process therefore takes its ports in turn from a block of its own, whose first port it keeps bound.
import { once } from "node:events";
import { createServer } from "node:net";

/** Below the kernel's range for outgoing connections. */
const [FIRST, END, BLOCK] = [20_000, 32_000, 500];

async function bind(port) {
  const server = createServer().listen(port, "127.0.0.1");
  return (await once(server, "listening").catch(() => false)) && server;
}

async function claimBlock() {
  for (let base = FIRST; base < END; base += BLOCK) {
    const claim = await bind(base);
    if (!claim) continue;
    claim.unref();
    return base;
  }
  throw new Error("no block of ports is free");
}

let block;
let taken = 0;

export async function freePort() {
  block ??= claimBlock();
  const base = await block;
  for (;;) {
    const port = base + 1 + (taken++ % (BLOCK - 1));
    const server = await bind(port);
    if (!server) continue;
    await once(server.close(), "close");
    return port;
  }
}
