// What the four mock chat providers share: the server, the record of sends, rate limits and faults.
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { freePort, until } from "../gateway.mjs";

export function json(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/**
 * A subclass has `config`, `say`, `redeliver` and `route`, and `wire`: how its provider answers a send with
 * `accepted(post)`, `rejected`, `noSuchChat` and `limited(seconds)`.
 */
export class Provider {
  /** What people see: `{ chat, thread, text, key, id }`. */
  posts = [];
  /** Every valid send, whether or not it became a post. */
  attempts = [];
  /** Each breach of the provider's documented rules. A test that leaves any here fails. */
  violations = [];
  /** Chats that were shown the typing indicator. */
  typing = [];
  /** By name: bytes, or the status with which the download fails. */
  files = new Map();
  /** Decides a send's fate, with the attempt's methods. Calling none leaves it hanging. */
  onSend = (attempt) => attempt.accept();
  /** At most `count` sends to a chat in `ms`. */
  chatLimit = { count: Number.POSITIVE_INFINITY, ms: 0 };
  keepAlive = false;
  /** Requests for whose `{ path, query }` this holds get 503, or the status that it returns. */
  isFailing = () => false;
  #pausedUntil = new Map();
  #sendTimes = new Map();
  #byKey = new Map();

  async start() {
    this.port = await freePort();
    this.url = `http://127.0.0.1:${this.port}`;
    this.server = createServer((request, response) => {
      if (!this.keepAlive) response.setHeader("connection", "close");
      const parts = [];
      request.on("data", (part) => parts.push(part));
      request.on("end", () => {
        const raw = Buffer.concat(parts).toString();
        const { pathname: path, searchParams: query } = new URL(request.url, this.url);
        const failure = this.isFailing({ path, query });
        if (failure) return json(response, Number.isInteger(failure) ? failure : 503, {});
        this.route(
          { path, query, headers: request.headers, raw, body: raw ? JSON.parse(raw) : {} },
          response,
        );
      });
    });
    this.sockets = new WebSocketServer({ noServer: true });
    this.server.on("upgrade", (request, socket, head) =>
      this.sockets.handleUpgrade(request, socket, head, (peer) => {
        peer.on("error", () => {});
        this.connected(peer, request);
      }),
    );
    await this.comeUp();
    return this;
  }

  async comeUp() {
    await once(this.server.listen({ port: this.port, host: "127.0.0.1", backlog: 1024 }), "listening");
  }

  /** Open polls and sockets live on. */
  refuseConnections() {
    this.server.close();
  }

  goDown() {
    this.server.close();
    this.server.closeAllConnections();
    for (const peer of this.sockets.clients) peer.terminate();
  }

  /** Sent with `say` and not yet confirmed as received. */
  get unconfirmed() {
    return 0;
  }

  texts(chat) {
    return this.posts.filter((post) => chat === undefined || post.chat === chat).map((post) => post.text);
  }

  /** The first post that holds `text`, past or future. */
  post(text) {
    return until(() => this.posts.find((post) => post.text.includes(text)), `a post with "${text}"`);
  }

  require(condition, rule) {
    if (!condition) this.violations.push(rule);
    return condition;
  }

  serveFile(name, response) {
    const file = this.files.get(name) ?? 404;
    if (typeof file === "number") response.writeHead(file).end();
    else response.end(file);
  }

  /** `merges` is whether the provider makes one post of all sends under this key. */
  receiveSend(send, response, { valid, merges }) {
    const answer = ([status, body, headers]) => json(response, status, body, headers);
    if (!valid) return answer(this.wire.rejected);
    const now = performance.now();
    this.require(now >= (this.#pausedUntil.get(send.chat) ?? 0), "a send came before its pause had ended");
    const attempt = {
      ...send,
      take: () => {
        if (merges && this.#byKey.has(send.key)) return this.#byKey.get(send.key);
        const post = { ...send, id: this.nextId() };
        this.posts.push(post);
        this.#byKey.set(send.key, post);
        this.posted?.(post);
        return post;
      },
      accept: () => answer(this.wire.accepted(attempt.take())),
      hangUp: () => response.destroy(),
      reject: () => answer(this.wire.rejected),
      noSuchChat: () => answer(this.wire.noSuchChat),
      limit: (seconds) => {
        this.#pausedUntil.set(send.chat, performance.now() + seconds * 1000);
        answer(this.wire.limited(seconds));
      },
    };
    const recent = (this.#sendTimes.get(send.chat) ?? []).filter((time) => now - time < this.chatLimit.ms);
    if (recent.length >= this.chatLimit.count) return attempt.limit(1);
    this.#sendTimes.set(send.chat, [...recent, now]);
    this.attempts.push(attempt);
    this.onSend(attempt);
  }
}
