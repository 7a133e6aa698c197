import { json, Provider } from "./provider.mjs";

const TOKEN = "Ym90.discord.secret-token";
const BOT = { id: "4242", bot: true, username: "mock" };
const SERVER = "500";

export class Discord extends Provider {
  name = "discord";
  settling = "key";
  ids = { owner: "100", guest: "200", stranger: "300", group: "501", otherGroup: "502", thread: "577" };
  chatLimit = { count: 10, ms: 1000 };
  wire = {
    accepted: (post) => [200, { id: post.id }],
    rejected: [400, { code: 50035, message: "unacceptable" }],
    noSuchChat: [404, { code: 10003, message: "Unknown Channel" }],
    limited: (seconds) => [
      429,
      { message: "You are being rate limited.", retry_after: seconds, global: false },
    ],
  };
  identifies = [];
  resumes = 0;
  sessionsLeft = 1000;
  heartbeatMs = 41_250;
  answersHeartbeats = true;
  /** `{ id, events, peer }`. Unset it to make the next resume fail. */
  session;
  #messages = [];
  #lastId = 0n;

  get config() {
    return { token: TOKEN, apiRoot: this.url, guilds: { [SERVER]: { channels: { [this.ids.group]: {} } } } };
  }

  directChat = (sender) => `9${sender}`;

  nextId() {
    const now = BigInt(Date.now() + 1 - Date.UTC(2015, 0)) << 22n;
    this.#lastId = now > this.#lastId ? now : this.#lastId + 1n;
    return String(this.#lastId);
  }

  say(text, { sender = this.ids.owner, group, thread, mention, file, fields } = {}) {
    this.#add({
      id: this.nextId(),
      channel_id: thread ?? group ?? this.directChat(sender),
      author: { id: sender, username: "ada" },
      content: mention ? `<@${BOT.id}> ${text}` : text,
      mentions: mention ? [BOT] : [],
      attachments: file ? [{ filename: file, url: `${this.url}/cdn/${file}` }] : [],
      ...fields,
    });
  }

  posted({ id, chat, thread, text }) {
    this.#add({ id, channel_id: thread ?? chat, author: BOT, content: text });
  }

  redeliver() {
    for (const message of this.#messages) this.#announce(message);
  }

  #add(message) {
    this.#messages.push({ type: 0, ...message });
    this.#announce(this.#messages.at(-1));
  }

  /** Only events say which server a message is in; the history does not. */
  #announce(message) {
    this.#dispatch("MESSAGE_CREATE", { ...message, guild_id: this.#channel(message.channel_id).guild_id });
  }

  #dispatch(t, d) {
    if (!this.session) return;
    this.session.events.push(JSON.stringify({ op: 0, t, d, s: this.session.events.length + 1 }));
    this.session.peer.send(this.session.events.at(-1));
  }

  #channel(id) {
    const last_message_id = this.#messages.findLast((message) => message.channel_id === id)?.id;
    if (id === this.ids.thread)
      return { id, type: 11, guild_id: SERVER, parent_id: this.ids.group, last_message_id };
    return id.startsWith("9") ? { id, type: 1 } : { id, type: 0, guild_id: SERVER, last_message_id };
  }

  connected(peer, request) {
    this.require(request.url.endsWith("/?v=10&encoding=json"), "the gateway's URL names no version");
    // The gateway takes its own time between this and its identify, so a slow commit cannot shorten a gap.
    const greetedAt = Date.now();
    peer.send(JSON.stringify({ op: 10, d: { heartbeat_interval: this.heartbeatMs } }));
    peer.on("close", (code) =>
      this.require(code !== 1000 && code !== 1001, "a close frame ended the session"),
    );
    peer.on("message", (data) => {
      const { op, d } = JSON.parse(data);
      if (op === 1) return this.answersHeartbeats && peer.send(JSON.stringify({ op: 11 }));
      if (d.token !== TOKEN) return peer.close(4004);
      return op === 2 ? this.#identify(peer, d, greetedAt) : this.#resume(peer, d, request);
    });
  }

  #identify(peer, { intents }, greetedAt) {
    this.require(intents & (1 << 15), "without its intent, messages have no content");
    this.require(this.sessionsLeft-- > 0, "the day's sessions are spent, so the token is reset");
    const id = `session-${this.identifies.push(greetedAt)}`;
    this.session = { id, events: [], peer };
    const resume_gateway_url = `ws://127.0.0.1:${this.port}/resume`;
    this.#dispatch("READY", { session_id: id, resume_gateway_url, user: BOT, guilds: [{ id: SERVER }] });
    const channels = [this.ids.group, this.ids.otherGroup].map((channel) => this.#channel(channel));
    this.#dispatch("GUILD_CREATE", { id: SERVER, channels, threads: [] });
  }

  #resume(peer, { session_id, seq }, request) {
    this.require(request.url.startsWith("/resume"), "a resume did not use resume_gateway_url");
    if (session_id !== this.session?.id) return peer.send(JSON.stringify({ op: 9, d: false }));
    this.resumes++;
    this.session.peer = peer;
    for (const event of this.session.events.slice(seq)) peer.send(event);
    this.#dispatch("RESUMED", {});
  }

  route({ path, query, headers, body }, response) {
    if (path.startsWith("/cdn/")) {
      this.require(!headers.authorization, "the token was sent with a download");
      return this.serveFile(path.slice(5), response);
    }
    this.require(headers["user-agent"].startsWith("DiscordBot ("), "the User-Agent is not Discord's form");
    if (headers.authorization !== `Bot ${TOKEN}`)
      return json(response, 401, { message: "401: Unauthorized" });
    if (path === "/users/@me") return json(response, 200, BOT);
    if (path === "/gateway/bot") {
      const session_start_limit = { total: 1000, remaining: this.sessionsLeft, reset_after: 3_600_000 };
      return json(response, 200, { url: `ws://127.0.0.1:${this.port}`, session_start_limit });
    }
    const [, , id, action] = path.split("/");
    if (!action) return json(response, 200, this.#channel(id));
    if (action === "typing") return this.typing.push(id) && response.writeHead(204).end();
    if (query.has("after")) {
      const after = BigInt(query.get("after"));
      const later = this.#messages.filter(
        (message) => message.channel_id === id && BigInt(message.id) > after,
      );
      return json(response, 200, later.slice(0, Math.min(100, query.get("limit"))).reverse());
    }
    const valid =
      this.require(body.content.trim() && body.content.length <= 2000, "a message is empty or too long") &&
      this.require(body.nonce.length <= 25, "a nonce is over 25 characters") &&
      this.require(body.allowed_mentions?.parse.length === 0, "a message may mention everyone");
    const place = id === this.ids.thread ? { chat: this.ids.group, thread: id } : { chat: id };
    const send = { ...place, text: body.content, key: body.nonce };
    return this.receiveSend(send, response, { valid, merges: body.enforce_nonce });
  }
}
