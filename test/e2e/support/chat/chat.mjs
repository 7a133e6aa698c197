// A gateway with one channel, and that channel's mock provider.
import assert from "node:assert/strict";
import { createGateway, until } from "../gateway.mjs";

export { Discord } from "./discord.mjs";
export { Slack } from "./slack.mjs";
export { Telegram } from "./telegram.mjs";
export { Webhook } from "./webhook.mjs";

export const NOTICE = /Please resend your request\.$/;

/** The owner and the guest may chat. `channel` is merged into the channel's config. */
export async function createChat(t, Kind, { channel = {}, config = {}, ...options } = {}) {
  const provider = await new Kind().start();
  const { name, ids } = provider;
  t.after(() => {
    provider.ended = true;
    provider.goDown();
  });
  const gateway = await createGateway(t, {
    ...options,
    config: {
      channels: { [name]: { ...provider.config, allowFrom: [ids.owner, ids.guest], ...channel } },
      commands: { ownerAllowFrom: [`${name}:${ids.owner}`] },
      ...config,
    },
  });
  t.after(() => assert.deepEqual(provider.violations, []));
  provider.gateway = gateway;

  const chat = {
    provider,
    gateway,
    model: gateway.model,
    ids,
    /** The owner's direct chat. */
    home: provider.directChat(ids.owner),
    status: async () => (await gateway.client.request("channels.status")).channels[name],
    reaches: (state) =>
      until(async () => (await chat.status()).state === state, `the channel to be ${state}`),
    outbox: async (params) => (await gateway.client.request("outbox.list", params)).deliveries,
    /** Waits until nothing is queued, and resolves to the deliveries that have ended badly. */
    async drained() {
      await until(async () => (await chat.outbox({ stage: "queued" })).length === 0, "the outbox to drain");
      return chat.outbox();
    },
    /** Starts the gateway, and the channel by hand if the breaker holds it. */
    async boot() {
      await gateway.start();
      if ((await chat.status()).state === "held")
        await gateway.client.request("channels.start", { channel: name });
    },
    async crash() {
      await gateway.kill();
      await chat.boot();
    },
    /** Says something and waits for the post that holds `expected`, and for the end of its delivery. */
    async ask(text, options, expected = `echo: ${text}`) {
      provider.say(text, options);
      const post = await provider.post(expected);
      await chat.drained();
      return post;
    },
  };
  return chat;
}

export async function startChat(t, Kind, options) {
  const chat = await createChat(t, Kind, options);
  await chat.boot();
  await chat.reaches("connected");
  return chat;
}
