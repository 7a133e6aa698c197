import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Provider } from "./provider.mjs";

const SECRET = "webhook-secret-0123456789";

const sign = (id, time, body, secret = SECRET) =>
  `v1,${createHmac("sha256", secret).update(`${id}.${time}.${body}`).digest("base64")}`;

export class Webhook extends Provider {
  name = "webhook";
  settling = "key";
  ids = { owner: "ada", guest: "bob", stranger: "eve", group: "hall", otherGroup: "attic", thread: "t7" };
  wire = {
    accepted: (post) => [200, { id: post.id }],
    rejected: [400, { error: "unacceptable" }],
    noSuchChat: [410, {}],
    limited: (seconds) => [429, {}, { "retry-after": seconds }],
  };
  /** Set before the first `say`. */
  gateway;
  ended = false;
  #history = [];
  #queue = Promise.resolve();
  #unconfirmed = 0;
  #lastId = 0;

  get config() {
    return { secret: SECRET, url: `${this.url}/replies`, groups: { [this.ids.group]: {} } };
  }

  get unconfirmed() {
    return this.#unconfirmed;
  }

  directChat = (sender) => sender;
  nextId = () => `id-${++this.#lastId}`;

  say(text, { sender = this.ids.owner, group, thread, mention, file } = {}) {
    const bytes = this.files.get(file);
    // A file that cannot be taken in is one too many.
    const attachment = {
      name: file,
      data: Buffer.from(Buffer.isBuffer(bytes) ? bytes : "x").toString("base64"),
    };
    const files = file ? new Array(Buffer.isBuffer(bytes) ? 1 : 17).fill(attachment) : [];
    const message = {
      sender,
      text,
      conversation: group,
      group: Boolean(group),
      thread,
      mentioned: mention,
      files,
    };
    this.#history.push([this.nextId(), message]);
    this.#deliver(...this.#history.at(-1));
  }

  redeliver() {
    for (const [id, message] of this.#history) this.#deliver(id, message);
  }

  /** One signed request. */
  request(id, message, { time = Math.floor(Date.now() / 1000), secret } = {}) {
    const body = typeof message === "string" ? message : JSON.stringify(message);
    const headers = {
      "webhook-id": id,
      "webhook-timestamp": time,
      "webhook-signature": sign(id, time, body, secret),
    };
    return fetch(`http://127.0.0.1:${this.gateway.port}/channels/webhook`, { method: "POST", headers, body });
  }

  /** In order, each until it gets a 2xx. */
  #deliver(id, message) {
    this.#unconfirmed++;
    this.#queue = this.#queue.then(async () => {
      while (!this.ended && !(await this.request(id, message).catch(() => undefined))?.ok) await sleep(50);
      this.#unconfirmed--;
    });
  }

  route({ headers, raw, body }, response) {
    const signature = sign(headers["webhook-id"], headers["webhook-timestamp"], raw);
    const valid = this.require(headers["webhook-signature"] === signature, "a reply's signature is wrong");
    const send = {
      chat: body.conversation,
      thread: body.thread,
      text: body.text,
      key: headers["idempotency-key"],
    };
    this.receiveSend(send, response, { valid, merges: true });
  }
}
