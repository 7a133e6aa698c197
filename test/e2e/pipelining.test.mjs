// Requests that a client sends without waiting for the answer to the one before.
import assert from "node:assert/strict";
import test from "node:test";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import { hold, startGateway, times, until } from "./support/gateway.mjs";

const ROUNDS = times(20, (index) => `round-${index}`);

test("an abort or a reset does not overtake a message whose files are being stored", async (t) => {
  const { client } = await startGateway(t, { script: hold });
  for (const [idempotencyKey, method, params] of [
    ["a", "sessions.abort", { key: "main" }],
    ["b", "sessions.abort", { runId: "b" }],
    ["c", "sessions.reset", { key: "main" }],
  ]) {
    const [{ runId }] = await Promise.all([
      client.send("main", "look", { idempotencyKey, attachments: [{ content: btoa("a file") }] }),
      client.request(method, params),
    ]);
    assert.equal((await client.wait(runId)).outcome, "aborted", method);
  }
});

test("an abort by run id finds a message that is not acknowledged yet", async (t) => {
  const { client } = await startGateway(t, { script: hold });
  for (const runId of ROUNDS) {
    const [, aborted] = await Promise.all([
      client.send("main", "look", { idempotencyKey: runId }),
      client.request("sessions.abort", { runId }),
    ]);
    assert.deepEqual(aborted.runIds, [runId]);
  }
});

test("an abort does not overtake a message whose session is named by its id", async (t) => {
  const { client } = await startGateway(t, { script: hold });
  const { sessionId } = await client.request("sessions.create", { key: "work" });
  for (const runId of ROUNDS) {
    const [, aborted] = await Promise.all([
      client.request("agent", { sessionId, message: "look", idempotencyKey: runId }),
      client.request("chat.abort", { sessionKey: "work" }),
    ]);
    assert.deepEqual(aborted.runIds, [runId]);
  }
});

test("a patch of the verbosity does not bring back the session that is deleted after it", async (t) => {
  const { client } = await startGateway(t);
  for (const key of ROUNDS) {
    await Promise.all([
      client.request("sessions.patch", { key, verboseLevel: "full" }),
      client.request("sessions.delete", { key }),
    ]);
    assert.equal((await client.request("sessions.describe", { key })).session, null);
  }
});

test("edits and runs of one job take effect in order", async (t) => {
  const { client } = await startGateway(t);
  const { id } = await client.request("cron.add", {
    schedule: { kind: "every", everyMs: 3_600_000 },
    payload: { kind: "agentTurn", message: "Tea?" },
    delivery: { mode: "none" },
  });
  const edits = ROUNDS.map((name) => client.request("cron.update", { id, patch: { name } }));
  const disabling = client.request("cron.update", { id, patch: { enabled: false } });
  const run = client.request("cron.run", { id, mode: "if-enabled" });
  const [job, outcome] = await Promise.all([disabling, run, ...edits]);
  assert.deepEqual([job.name, outcome.ran], [ROUNDS.at(-1), false]);
});

test("two approvals at once make one owner, and a revocation behind an approval holds", async (t) => {
  const { gateway, provider, ids } = await startChat(t, Webhook, {
    channel: { allowFrom: [] },
    config: { commands: {} },
  });
  const { client } = gateway;
  for (const sender of [ids.owner, ids.guest]) provider.say("hi", { sender });
  await until(() => provider.posts.length === 2);
  const { requests } = await client.request("pairing.list");
  const [first, second] = await Promise.all([
    ...requests.map(({ code }) => client.request("pairing.approve", { code, notify: true })),
    client.request("pairing.revoke", { channel: "webhook", sender: requests[1].sender }),
  ]);
  assert.deepEqual([first.owner, second.owner], [true, false]);
  assert.deepEqual((await client.request("pairing.list")).paired, [first]);
});
