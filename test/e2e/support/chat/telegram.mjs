import { json, Provider } from "./provider.mjs";

const TOKEN = "4242:telegram-secret-token";
const TAGS = new Set(["b", "i", "s", "u", "a", "code", "pre", "blockquote"]);

function isValidHtml(html) {
  const open = [];
  const rest = html.replace(/<(\/?)([a-z]+)(?: [a-z]+="[^"<>]*")?>/g, (tag, closes, name) =>
    (closes ? open.pop() === name : TAGS.has(name) && open.push(name)) ? "" : tag,
  );
  return open.length === 0 && !/[<>]|&(?!lt;|gt;|amp;|quot;)/.test(rest) && rest.trim() !== "";
}

const refusal = (code, description, more) => [code, { ok: false, error_code: code, description, ...more }];

export class Telegram extends Provider {
  name = "telegram";
  settling = "none";
  ids = { owner: "100", guest: "200", stranger: "300", group: "-1005", otherGroup: "-1006", thread: "77" };
  chatLimit = { count: 6, ms: 1000 };
  wire = {
    accepted: (post) => [200, { ok: true, result: { message_id: post.id } }],
    rejected: refusal(400, "Bad Request: unacceptable"),
    noSuchChat: refusal(400, "Bad Request: chat not found"),
    limited: (seconds) => refusal(429, "Too Many Requests", { parameters: { retry_after: seconds } }),
  };
  /** Another poller has the token. */
  conflict = false;
  polls = [];
  #history = [];
  #queue = [];
  #waiting;
  #lastId = 1000;

  get config() {
    return { botToken: TOKEN, apiRoot: this.url, groups: { [this.ids.group]: {} } };
  }

  get unconfirmed() {
    return this.#queue.length;
  }

  /** Whether a long poll is open. */
  get isPolled() {
    return this.#waiting !== undefined;
  }

  directChat = (sender) => sender;
  nextId = () => ++this.#lastId;

  say(text, { sender = this.ids.owner, group, thread, mention, file, fields } = {}) {
    const message = {
      message_id: this.nextId(),
      date: Math.floor(Date.now() / 1000),
      from: { id: Number(sender), is_bot: false, first_name: "Ada" },
      chat: { id: Number(group ?? sender), type: group ? "supergroup" : "private" },
      [file ? "caption" : "text"]: mention ? `@mock_bot ${text}` : text,
      ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }),
      ...(file && { document: { file_id: file, file_name: file } }),
      ...fields,
    };
    this.push({ update_id: this.nextId(), message });
  }

  push(update) {
    this.#history.push(update);
    this.#queue.push(update);
    this.#waiting?.();
  }

  /** As after a quiet week. */
  restartIds() {
    this.#lastId = 1;
  }

  redeliver() {
    this.#queue = [...this.#history];
    this.#waiting?.();
  }

  route({ path, body }, response) {
    if (path.startsWith(`/file/bot${TOKEN}/`)) return this.serveFile(path.split("/").at(-1), response);
    const ok = (result) => json(response, 200, { ok: true, result });
    const chat = String(body.chat_id);
    switch (path.replace(`/bot${TOKEN}/`, "")) {
      case "getMe":
        return ok({ id: 4242, is_bot: true, username: "mock_bot" });
      case "getUpdates":
        return this.#poll(body, response, ok);
      case "getFile":
        return ok({ file_path: `documents/${body.file_id}` });
      case "sendChatAction":
        this.typing.push(chat);
        return ok(true);
      case "sendMessage": {
        const valid =
          this.require(body.text.length <= 4096, "a message is over 4096 characters") &&
          this.require(body.parse_mode === "HTML" && isValidHtml(body.text), `bad HTML: ${body.text}`);
        const send = { chat, thread: body.message_thread_id?.toString(), text: body.text };
        return this.receiveSend(send, response, { valid });
      }
      default:
        return json(response, ...refusal(404, "Not Found"));
    }
  }

  #poll({ offset = 0, timeout }, response, ok) {
    this.polls.push(performance.now());
    if (this.conflict)
      return json(response, ...refusal(409, "Conflict: terminated by other getUpdates request"));
    this.#queue = this.#queue.filter((update) => update.update_id >= offset);
    const answer = () => {
      this.#waiting = undefined;
      ok(this.#queue.slice(0, 100));
    };
    // A poll that carries an offset returns soon, as if its time had run out.
    if (this.#queue.length > 0 || !timeout || offset > 0) answer();
    else this.#waiting = answer;
  }
}
