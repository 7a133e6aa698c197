import { json, Provider } from "./provider.mjs";

const [BOT_TOKEN, APP_TOKEN, BOT] = ["xoxb-1-2-slacksecret", "xapp-1-slacksecret", "UBOT"];
/** Smaller than Slack's, so that tests meet more than one page. */
const PAGE = 4;

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export class Slack extends Provider {
  name = "slack";
  settling = "readBack";
  ids = {
    owner: "U100",
    guest: "U200",
    stranger: "U300",
    group: "C5",
    otherGroup: "C6",
    thread: "1700000000.000077",
  };
  chatLimit = { count: 4, ms: 1000 };
  wire = {
    accepted: (post) => [200, { ok: true, ts: post.id }],
    rejected: [200, { ok: false, error: "unacceptable" }],
    noSuchChat: [200, { ok: false, error: "channel_not_found" }],
    limited: (seconds) => [429, { ok: false, error: "ratelimited" }, { "retry-after": seconds }],
  };
  /** Called with each envelope's message when it is acknowledged. */
  onAcknowledged = () => {};
  connections = 0;
  /** In place of its own. */
  socketUrl;
  #messages = [];
  #unacknowledged = new Map();
  #envelopes = 0;
  #lastTime = 0;

  get config() {
    return {
      botToken: BOT_TOKEN,
      appToken: APP_TOKEN,
      apiRoot: this.url,
      channels: { [this.ids.group]: {} },
    };
  }

  get unconfirmed() {
    return this.#unacknowledged.size;
  }

  directChat = (sender) => `D${sender}`;

  nextId() {
    this.#lastTime = Math.max(this.#lastTime + 1, (Date.now() + 1) * 1000);
    return String(this.#lastTime).replace(/(?=\d{6}$)/, ".");
  }

  /** Returns the message's `ts`, which names a thread below it. */
  say(text, { sender = this.ids.owner, group, thread, mention, file, fileUrl, fields } = {}) {
    const message = {
      type: "message",
      channel: group ?? this.directChat(sender),
      user: sender,
      ts: this.nextId(),
      thread_ts: thread,
      text: mention ? `<@${BOT}> ${escaped(text)}` : escaped(text),
      ...(file && {
        subtype: "file_share",
        files: [{ name: file, url_private: fileUrl ?? `${this.url}/files/${file}` }],
      }),
      ...fields,
    };
    this.#messages.push(message);
    this.#emit(message);
    if (mention) this.#emit({ ...message, type: "app_mention" });
    return message.ts;
  }

  posted({ id, chat, thread, text, metadata }) {
    const message = {
      type: "message",
      channel: chat,
      user: BOT,
      bot_id: "B1",
      ts: id,
      thread_ts: thread,
      text,
    };
    this.#messages.push({ ...message, metadata });
    this.#emit(message);
  }

  redeliver() {
    for (const message of this.#messages) this.#emit(message);
  }

  askForNewConnection() {
    for (const peer of this.sockets.clients)
      peer.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
  }

  /** With nobody connected, the event is lost. */
  #emit(event) {
    const envelope_id = `envelope-${++this.#envelopes}`;
    for (const peer of this.sockets.clients) {
      this.#unacknowledged.set(envelope_id, event);
      peer.send(
        JSON.stringify({ type: "events_api", envelope_id, payload: { event_id: envelope_id, event } }),
      );
    }
  }

  connected(peer) {
    this.connections++;
    this.#unacknowledged.clear();
    peer.send(JSON.stringify({ type: "hello" }));
    peer.on("message", (data) => {
      const { envelope_id } = JSON.parse(data);
      this.onAcknowledged(this.#unacknowledged.get(envelope_id));
      this.#unacknowledged.delete(envelope_id);
    });
  }

  route({ path, query, headers, body }, response) {
    const token = path === "/apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
    if (headers.authorization !== `Bearer ${token}`)
      return json(response, 200, { ok: false, error: "invalid_auth" });
    if (path.startsWith("/files/")) return this.serveFile(path.slice(7), response);
    const ok = (more) => json(response, 200, { ok: true, ...more });
    switch (path) {
      case "/auth.test":
        return ok({ user_id: BOT });
      case "/apps.connections.open":
        return ok({ url: this.socketUrl ?? `ws://127.0.0.1:${this.port}/link?ticket=1` });
      case "/users.conversations":
        return ok({
          channels: [...new Set(this.#messages.map(({ channel }) => channel))].map((id) => ({ id })),
        });
      case "/conversations.history":
      case "/conversations.replies":
        return ok(this.#history(query));
      case "/chat.postMessage": {
        const valid =
          this.require(body.text.length <= 4000, "a message is over 4000 characters") &&
          this.require(!/<[!@]/.test(body.text), "a message mentions someone") &&
          this.require(body.blocks[0].elements.length > 0, "a block is empty");
        const { channel: chat, thread_ts: thread, text, metadata } = body;
        return this.receiveSend({ chat, thread, text, metadata }, response, { valid });
      }
      default:
        return json(response, 200, { ok: false, error: "unknown_method" });
    }
  }

  #history(query) {
    const thread = query.get("ts") ?? undefined;
    const all = this.#messages
      .filter((message) => message.channel === query.get("channel") && message.thread_ts === thread)
      .filter((message) => message.ts > query.get("oldest"))
      .map(({ channel, metadata, ...rest }) =>
        query.get("include_all_metadata") ? { ...rest, metadata } : rest,
      );
    if (!thread) all.reverse();
    for (const message of all) {
      const replies = this.#messages.filter(({ thread_ts }) => thread_ts === message.ts);
      if (replies.length > 0) message.reply_count = replies.length;
    }
    const from = Number(query.get("cursor"));
    const next_cursor = from + PAGE < all.length ? String(from + PAGE) : "";
    return { messages: all.slice(from, from + PAGE), response_metadata: { next_cursor } };
  }
}
