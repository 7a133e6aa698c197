// A provider, or the store, that fails for a while and then works again.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Discord, Slack, startChat, Webhook } from "./support/chat/chat.mjs";
import { echo, hold, times, until } from "./support/gateway.mjs";
import { databaseOf, sql } from "./support/state.mjs";

const isHistory = ({ query }) => query.has("oldest") || query.has("after");
const prompts = (chat) => chat.model.calls.map((call) => call.prompt);

/** A resumed session is told of no channels, so it must look each one up. */
async function resumedDiscord(t) {
  const chat = await startChat(t, Discord);
  await chat.ask("before");
  await chat.crash();
  await until(() => chat.provider.resumes === 1);
  return chat;
}

describe("in an outage", { concurrency: 4 }, () => {
  for (const [Kind, recovery] of [
    [Slack, "by itself"],
    [Discord, "after a crash"],
  ])
    test(`a history that fails holds nobody up, and is read ${recovery} (${Kind.name})`, async (t) => {
      const chat = await startChat(t, Kind);
      const { provider, gateway } = chat;
      await chat.ask("before");
      await gateway.kill();
      provider.session = undefined;
      provider.say("missed");
      provider.isFailing = isHistory;
      await chat.boot();
      await chat.reaches("connected");
      await chat.ask("live");
      if (recovery === "after a crash") await gateway.kill();
      provider.isFailing = () => false;
      if (!gateway.running) await chat.boot();
      await provider.post("echo: missed");
      await chat.ask("after");
      assert.deepEqual(prompts(chat), ["before", "live", "missed", "after"]);
    });

  test("Slack lists its conversations again, and finds one that began while the gateway was down", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider, gateway, ids } = chat;
    await chat.ask("before");
    await gateway.kill();
    provider.say("missed", { sender: ids.guest });
    let listings = 0;
    provider.isFailing = ({ path }) => path === "/users.conversations" && ++listings === 1;
    await chat.boot();
    await provider.post("echo: missed");
  });

  test("a live message does not wait for each of many failing histories", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider, gateway } = chat;
    await chat.ask("before");
    await gateway.kill();
    for (const group of times(100, (index) => `C9${index}`)) provider.say("chatter", { group });
    const asked = new Set();
    provider.isFailing = (request) => isHistory(request) && asked.add(request.query.get("channel"));
    await chat.boot();
    await until(() => asked.size >= 100);
    await chat.ask("live");
  });

  test("a thread that began while the gateway was down is read after another crash", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider, gateway, ids } = chat;
    await chat.ask("before");
    await gateway.kill();
    const thread = provider.say("first", { group: ids.group, mention: true });
    provider.say("reply", { group: ids.group, thread, mention: true });
    provider.isFailing = ({ path }) => path === "/conversations.replies";
    await chat.boot();
    await provider.post("echo: first");
    await chat.drained();
    await gateway.kill();
    provider.isFailing = () => false;
    await chat.boot();
    await provider.post("echo: reply");
  });

  test("a stranger's message that went first is not admitted when the history serves it again", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider, gateway, ids } = chat;
    const stranger = { sender: ids.stranger };
    await chat.ask("before");
    await gateway.kill();
    provider.say("missed", stranger);
    provider.isFailing = isHistory;
    await chat.boot();
    await chat.reaches("connected");
    await chat.ask("do it", stranger, "pairing code");
    const [{ code }] = (await gateway.client.request("pairing.list")).requests;
    await gateway.client.request("pairing.approve", { code });
    provider.isFailing = () => false;
    await provider.post("echo: missed");
    await chat.ask("after", stranger);
    assert.deepEqual(prompts(chat), ["before", "missed", "after"]);
  });

  test("a Discord thread that cannot be looked up is not taken for a channel", async (t) => {
    const chat = await resumedDiscord(t);
    const { provider, ids } = chat;
    // The fifth try comes after its messages have stopped waiting.
    let lookups = 0;
    provider.isFailing = ({ path }) => path === `/channels/${ids.thread}` && ++lookups < 5;
    const post = await chat.ask("in the thread", { group: ids.group, thread: ids.thread, mention: true });
    assert.equal(post.thread, ids.thread);
    assert.deepEqual(prompts(chat), ["before", "in the thread"]);
  });

  test("a Discord message is answered if its channel's lookup fails, and is refused in the end", async (t) => {
    const chat = await resumedDiscord(t);
    const { provider, ids } = chat;
    let lookups = 0;
    provider.isFailing = ({ path }) => path === `/channels/${ids.group}` && (++lookups < 5 ? 503 : 404);
    await chat.ask("in the group", { group: ids.group, mention: true });
  });

  test("a Slack reply in doubt is found once its conversation can be read back", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider } = chat;
    await chat.ask("before");
    let searches = 0;
    provider.onSend = (attempt) => {
      provider.isFailing = (request) => isHistory(request) && ++searches <= 3;
      attempt.take();
      attempt.hangUp();
    };
    await chat.ask("in doubt");
    assert.deepEqual([await chat.drained(), provider.texts()], [[], ["echo: before", "echo: in doubt"]]);
  });

  test("a message that is served again while the queue is full is not parked", async (t) => {
    const chat = await startChat(t, Slack, { config: { messages: { queue: { cap: 1 } } }, script: hold });
    const { provider, model } = chat;
    let acknowledged = 0;
    provider.onAcknowledged = () => acknowledged++;
    for (const text of ["runs", "waits"]) provider.say(text);
    const running = await model.next();
    await until(() => acknowledged === 2);
    provider.redeliver();
    await until(() => acknowledged === 4);
    model.script = echo;
    echo(running);
    await provider.post("echo: waits");
    assert.deepEqual(provider.texts(), ["echo: runs", "echo: waits"]);
  });

  test("a channel whose state could not be read starts by itself when it can", async (t) => {
    const chat = await startChat(t, Webhook);
    const { gateway } = chat;
    sql(databaseOf(gateway), "ALTER TABLE channel_memos RENAME TO hidden");
    await gateway.client.request("channels.start", { channel: "webhook" });
    await until(async () => /its state cannot be read/.test((await chat.status()).lastError));
    sql(databaseOf(gateway), "ALTER TABLE hidden RENAME TO channel_memos");
    await chat.ask("again");
  });
});
