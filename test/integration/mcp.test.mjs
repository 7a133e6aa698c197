// Servers on the official MCP SDKs, which mcp/install.sh installs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { freePort, until } from "../e2e/support/gateway.mjs";
import {
  callTool,
  getToolDescriptions,
  logIn,
  startMcpGateway,
  waitForState,
  waitForTool,
} from "../e2e/support/mcp-gateway.mjs";

const resolvePath = (path) => resolve(import.meta.dirname, path);
const makeTypeScriptPeer = (legacyMode) => ({
  command: process.execPath,
  args: [resolvePath("mcp/server.mjs"), legacyMode],
});
const makePythonPeer = (auth) => ({
  command: resolvePath("../../build/integration/mcp/venv/bin/python"),
  args: ["-B", resolvePath("mcp/server.py"), auth],
});

async function startHttpPeer(t, { command, args }) {
  const port = await freePort();
  const child = spawn(command, [...args, String(port)], { stdio: ["ignore", "ignore", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  await until(() => {
    assert.equal(child.exitCode, null, "the peer exited");
    return fetch(`http://127.0.0.1:${port}/`).catch(() => false);
  }, "the peer to listen");
  return { url: `http://127.0.0.1:${port}/mcp` };
}

for (const [label, peer] of [
  ["the TypeScript SDK", makeTypeScriptPeer("default")],
  ['the TypeScript SDK with legacy: "reject"', makeTypeScriptPeer("reject")],
  ["the Python SDK", makePythonPeer("none")],
])
  for (const transport of ["stdio", "HTTP"])
    test(`${label} works over ${transport}`, async (t) => {
      const gateway = await startMcpGateway(t, {
        peer: transport === "stdio" ? peer : await startHttpPeer(t, peer),
      });
      const { protocolVersion, restarts } = await waitForState(gateway, "peer", "ready");
      assert.equal(restarts, 0);
      // This server accepts the fallback `initialize` if it starts slowly.
      const mayBeLegacy = transport === "stdio" && peer.args.includes("default");
      assert.ok(
        protocolVersion === "2026-07-28" || (mayBeLegacy && protocolVersion === "2025-11-25"),
        protocolVersion,
      );
      for (const region of ["eu-west", " Zürich ", ""])
        assert.equal((await callTool(gateway, "peer__query", { region })).trim(), `region ${region}`.trim());
      assert.match(getToolDescriptions(gateway), /Call rows before query\./);
      assert.equal(await callTool(gateway, "peer__rows"), 'Found 1 row.\n{"rows":["ROW-7"]}');
      assert.match(await callTool(gateway, "peer__screenshot"), /\[image 1 of type image\/png\]/);
      assert.equal(readdirSync(join(gateway.state, "attachments")).length, 1);
      assert.equal(await callTool(gateway, "peer__add_tool"), "done");
      await waitForTool(gateway, "peer", "added");
      assert.equal(await callTool(gateway, "peer__added"), "added");
    });

test("login, refresh and logout work with the Python SDK's authorization server", async (t) => {
  const peer = { ...(await startHttpPeer(t, makePythonPeer("oauth"))), auth: "oauth" };
  const gateway = await startMcpGateway(t, { peer });
  await waitForState(gateway, "peer", "login_required");
  const { status, stderr } = await logIn(gateway, "peer");
  assert.equal(status, 0, stderr);
  await waitForState(gateway, "peer", "ready");
  assert.equal(await callTool(gateway, "peer__expire_access_tokens"), "0 refreshes");
  assert.equal(await callTool(gateway, "peer__expire_access_tokens"), "1 refreshes");
  await gateway.crash();
  assert.equal(await callTool(gateway, "peer__expire_access_tokens"), "2 refreshes");
  assert.deepEqual(await gateway.cliJson(["mcp", "logout", "peer"]), { name: "peer", revoked: true });
  await waitForState(gateway, "peer", "login_required");
});
