import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { hold, startGateway, until } from "./support/gateway.mjs";
import { fileText, obey, order, use } from "./support/tools.mjs";

const command = "echo ran >> log; echo result";
const config = { tools: { exec: { backgroundMs: 600_000 } } };

const pending = (gateway) => gateway.client.request("exec.approval.list");
const nextApproval = (gateway) => until(async () => (await pending(gateway))[0], "an approval");
const resolve = (gateway, id, decision) => gateway.client.request("exec.approval.resolve", { id, decision });

async function startAsking(t) {
  const gateway = await startGateway(t, { config, script: obey });
  const { runId } = await gateway.client.send("main", order(["exec", { command }]));
  return { gateway, runId, approval: await gateway.client.event("exec.approval.requested") };
}

test("by default a command asks, and the question outlives crashes", async (t) => {
  const { gateway, runId, approval } = await startAsking(t);
  assert.deepEqual([approval.request.command, approval.request.cwd], [command, gateway.workspace]);
  for (let crash = 0; crash < 4; crash++) await gateway.crash();
  assert.deepEqual(await pending(gateway), [approval]);
  assert.match((await gateway.cli(["approvals", "list"])).stdout, /echo ran >> log/);
  assert.equal(fileText(gateway, "log"), "");

  assert.equal((await gateway.cli(["approvals", "approve", approval.id])).status, 0);
  assert.equal((await gateway.client.event("exec.approval.resolved")).decision, "allow-once");
  assert.equal((await gateway.client.wait(runId)).text.trim(), "result");
  await assert.rejects(
    resolve(gateway, approval.id, "allow-once"),
    (error) => error.details.reason === "APPROVAL_NOT_FOUND",
  );
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("a kill just after an approval runs the command once", async (t) => {
  const { gateway, runId, approval } = await startAsking(t);
  await resolve(gateway, approval.id, "allow-once");
  await gateway.crash();
  assert.equal((await gateway.client.wait(runId)).text.trim(), "result");
  assert.equal(fileText(gateway, "log"), "ran\n");
});

test("a denied command does not run, and only a client with the scope decides", async (t) => {
  const { gateway, runId, approval } = await startAsking(t);
  const client = await gateway.connect({ scopes: ["operator.write"] });
  await assert.rejects(resolve({ client }, approval.id, "allow-once"), /scope/);
  await assert.rejects(resolve(gateway, approval.id), /decision must be/);
  assert.equal((await gateway.cli(["approvals", "deny", approval.id])).status, 0);
  assert.match((await gateway.client.wait(runId)).text, /denied/);
  assert.equal(fileText(gateway, "log"), "");
});

test("an approval that expired while the gateway was down fails closed", async (t) => {
  const { gateway, runId } = await startAsking(t);
  await gateway.kill();
  execFileSync("sqlite3", [
    join(gateway.state, "holdfast.db"),
    "UPDATE calls SET approval_asked_at = approval_asked_at - 3600000, approval_expires_at = approval_expires_at - 3600000",
  ]);
  await gateway.start();
  assert.match((await gateway.client.wait(runId)).text, /expired.*Please resend your request\.$/s);
  assert.deepEqual(await pending(gateway), []);
  assert.equal(fileText(gateway, "log"), "");
});

test("allow-always lasts until it is revoked, even in the middle of a turn", async (t) => {
  const { gateway, runId, approval } = await startAsking(t);
  await gateway.cliJson(["approvals", "approve", approval.id, "--always"]);
  await gateway.client.wait(runId);
  await gateway.crash();
  assert.equal((await use(gateway, "exec", { command }, "other")).trim(), "result");

  gateway.model.script = hold;
  await gateway.client.send("main", "once more");
  const call = await until(() => gateway.model.calls.find((one) => one.prompt.includes("once more")));
  const { grants } = await gateway.cliJson(["approvals", "grants"]);
  assert.deepEqual(
    grants.map((grant) => grant.command),
    [command],
  );
  await gateway.cliJson(["approvals", "revoke", grants[0].grantId]);
  call.call("exec", { command });
  await nextApproval(gateway);
  assert.equal(fileText(gateway, "log"), "ran\nran\n");
});

test("an allow list runs what it lists, and a denied tool is not offered", async (t) => {
  const tools = { deny: ["write"], exec: { ...config.tools.exec, mode: "allowlist", allowlist: ["echo"] } };
  const gateway = await startGateway(t, { config: { tools }, script: obey });
  assert.equal((await use(gateway, "exec", { command: "echo 'a; b'" })).trim(), "a; b");
  for (const trick of ["echo; touch x", "echo $(touch x)", "echo > x"])
    assert.match(await use(gateway, "exec", { command: trick }), /Denied/);
  assert.match(await use(gateway, "write", { path: "x", content: "" }), /no tool named/);
  assert.equal(await use(gateway, "ls", {}), "[empty folder]");
});
