// A backlog of replies, queued while the receiver is down, drains after a boot.
import assert from "node:assert/strict";
import { Webhook } from "../../e2e/support/chat/webhook.mjs";
import { until } from "../../e2e/support/gateway.mjs";
import { cpuMs, inParallel } from "../bench.mjs";

const REPLIES_PER_CHAT = 10;
const PATIENCE_MS = 600_000;

async function drain(bench, chats) {
  const provider = await new Webhook().start();
  provider.keepAlive = true;
  provider.goDown();
  const text = bench.text(200);
  const gateway = await bench.gateway({
    config: { channels: { webhook: { ...provider.config, dmPolicy: "open", allowFrom: ["*"] } } },
    script: (call) => call.say(`${call.prompt} ${text}`),
  });
  provider.gateway = gateway;
  const replies = chats * REPLIES_PER_CHAT;
  await inParallel(chats, 16, async (chat) => {
    for (let index = 0; index < REPLIES_PER_CHAT; index++) {
      const response = await provider.request(`${chat}-${index}`, {
        sender: `chat${chat}`,
        text: `${index}`,
      });
      assert.equal((await response.json()).status, "accepted");
    }
  });
  const queued = async () => (await gateway.client.request("outbox.list", { limit: 1 })).total;
  await until(async () => (await queued()) === replies, "the backlog", PATIENCE_MS);
  await gateway.stop();
  await provider.comeUp();

  // From the first reply, so that the boot does not flatter the larger backlog.
  const arrivals = [];
  provider.posted = () => arrivals.push(performance.now());
  await gateway.start();
  await until(() => arrivals.length === replies, "the last reply", PATIENCE_MS);
  const ms = arrivals.at(-1) - arrivals[0];
  const cpu = cpuMs(gateway);
  provider.goDown();
  const next = new Map();
  for (const post of provider.posts) {
    assert.equal(Number(post.text[0]), next.get(post.chat) ?? 0, "a reply is out of order");
    next.set(post.chat, Number(post.text[0]) + 1);
  }
  return {
    replies,
    chats,
    "drain ms": ms,
    "replies/s": (replies / ms) * 1000,
    "CPU ms/reply": cpu / replies,
  };
}

export async function run(bench) {
  const rows = [await drain(bench, bench.size(100)), await drain(bench, bench.size(1000))];
  return rows.map((row) => ({ ...row, "time per reply, ratio": rows[0]["replies/s"] / row["replies/s"] }));
}
