// Attachments whose message is never accepted are deleted.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { NOTICE, startChat, Telegram } from "./support/chat/chat.mjs";
import { hold, startGateway, until } from "./support/gateway.mjs";

const buildFile = (text) => ({ fileName: "a.txt", mimeType: "text/plain", content: btoa(text) });
const computeDigest = (text) => createHash("sha256").update(text).digest("hex");

function listFiles(gateway, name) {
  const directory = join(gateway.state, name);
  return existsSync(directory) ? readdirSync(directory).sort() : [];
}

/** Waits until exactly `stored` are in the store, and `pending` are still to be checked. */
const waitForFiles = (gateway, stored, pending = []) =>
  until(
    () =>
      listFiles(gateway, "attachments").join() === stored.map(computeDigest).sort().join() &&
      listFiles(gateway, "attachments.pending").join() === pending.map(computeDigest).sort().join(),
    `the attachments [${stored}], with [${pending}] pending`,
  );

test("a client's refused message loses only the files that no accepted message has", async (t) => {
  const gateway = await startGateway(t, { script: hold, config: { messages: { queue: { cap: 1 } } } });
  const sendFiles = (...texts) => gateway.client.send("main", "look", { attachments: texts.map(buildFile) });
  await sendFiles("running");
  await gateway.model.next();
  await sendFiles("queued");
  await assert.rejects(sendFiles("running", "queued", "refused"));
  await waitForFiles(gateway, ["running", "queued"], ["queued"]);

  const attachments = [buildFile("before a bad file"), { content: "not base64!" }];
  await assert.rejects(gateway.client.send("other", "look", { attachments }), /base64/);
  await waitForFiles(gateway, ["running", "queued"], ["queued"]);
});

test("a refused completion request leaves no file", async (t) => {
  const config = { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } };
  const gateway = await startGateway(t, { config });
  async function postFiles(...contents) {
    const content = contents.map((base64) => ({
      type: "file",
      file: { filename: "a.txt", file_data: `data:text/plain;base64,${base64}` },
    }));
    const body = JSON.stringify({ model: "holdfast", messages: [{ role: "user", content }] });
    const headers = { "content-type": "application/json" };
    return (await gateway.fetch("/v1/chat/completions", { method: "POST", headers, body })).status;
  }
  assert.equal(await postFiles(btoa("accepted")), 200);
  assert.equal(await postFiles(btoa("accepted"), btoa("refused"), "!"), 400);
  await waitForFiles(gateway, ["accepted"]);
});

test("a channel's message leaves no file when it is parked, or when a crash precedes its admission", async (t) => {
  const { gateway, provider } = await startChat(t, Telegram);
  provider.files.set("first", Buffer.from("first"));
  const sendFiles = () => provider.say("look", { file: "first", fields: { audio: { file_id: "second" } } });
  provider.files.set("second", 404);
  sendFiles();
  await until(() => provider.texts().some((text) => NOTICE.test(text)), "the notice");
  await waitForFiles(gateway, []);

  // The second download is retried, so the message is not admitted yet.
  provider.files.set("second", 503);
  sendFiles();
  await waitForFiles(gateway, ["first"], ["first"]);
  await gateway.kill();
  gateway.configure({ channels: null });
  await gateway.start();
  await waitForFiles(gateway, []);
});
