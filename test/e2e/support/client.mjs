import { randomUUID } from "node:crypto";
import { once } from "node:events";
import WebSocket from "ws";
import { until, withDeadline } from "./wait.mjs";

const ENDINGS = new Set(["final", "error", "aborted"]);

export const textOf = (message) =>
  typeof message?.content === "string"
    ? message.content
    : (message?.content ?? []).map((part) => part.text ?? "").join("");

/** A protocol client. A refused request rejects with an Error that has the refusal's fields. */
export class Client {
  /** Every frame received, unless `record` is false. */
  frames = [];
  record = true;
  /** `{ code, reason }` once the connection has ended. */
  closed;
  #requests = new Map();
  #runs = new Map();
  #nextId = 0;

  /** Stops at the challenge. */
  static async open(url, socketOptions = {}) {
    const client = new Client();
    client.socket = new WebSocket(url, { perMessageDeflate: false, ...socketOptions });
    client.socket.on("message", (data) => client.#receive(JSON.parse(data)));
    client.socket.on("error", () => {});
    const challenged = once(client.socket, "message");
    const closed = new Promise((resolve) =>
      client.socket.on("close", (code, reason) => resolve(client.#end(code, reason))),
    );
    await withDeadline(Promise.race([challenged, closed]), "the challenge");
    if (client.frames.length === 0) throw new Error("connection closed");
    client.challenge = client.frames[0].payload;
    return client;
  }

  /** `params` replace those of the `connect` request. */
  static async connect(url, token, params = {}) {
    const client = await Client.open(url);
    await client.handshake(token, params);
    return client;
  }

  async handshake(token, params = {}) {
    this.hello = await this.request("connect", {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "test", version: "1", platform: "linux", mode: "test" },
      role: "operator",
      scopes: ["operator.admin"],
      auth: { token },
      ...params,
    });
  }

  request(method, params) {
    if (this.socket.readyState !== WebSocket.OPEN) return Promise.reject(new Error("connection closed"));
    const id = String(this.#nextId++);
    this.socket.send(JSON.stringify({ type: "req", id, method, params }));
    return withDeadline(
      new Promise((resolve, reject) => this.#requests.set(id, { resolve, reject })),
      `an answer to ${method}`,
    );
  }

  /** Resolves to the acknowledgement, `{ runId, status }`. */
  send(sessionKey, message, params = {}) {
    return this.request("chat.send", { sessionKey, message, idempotencyKey: randomUUID(), ...params });
  }

  /** Sends a message, and resolves to the `chat` event that ends its run, with its `text` added. */
  async turn(sessionKey, message, params = {}) {
    const { idempotencyKey = randomUUID() } = params;
    const ended = new Promise((resolve, reject) => this.#runs.set(idempotencyKey, { resolve, reject }));
    const sent = this.send(sessionKey, message, { ...params, idempotencyKey });
    const [event] = await withDeadline(Promise.all([ended, sent]), `the end of run ${idempotencyKey}`);
    return { ...event, text: event.errorMessage ?? textOf(event.message) };
  }

  /** `agent.wait`, which also knows of runs that ended before this client connected; `text` is added. */
  async wait(runId) {
    const end = await this.request("agent.wait", { runId, timeoutMs: 55_000 });
    return { ...end, text: end.terminalReply?.text ?? end.error ?? "" };
  }

  async history(sessionKey, params = {}) {
    return (await this.request("chat.history", { sessionKey, ...params })).messages;
  }

  /** The history as lines such as "user: hello". */
  async transcript(sessionKey) {
    return (await this.history(sessionKey)).map((message) => `${message.role}: ${textOf(message)}`);
  }

  /** The payloads of such events so far. */
  events(name, matches = () => true) {
    return this.frames
      .filter((frame) => frame.event === name && matches(frame.payload))
      .map((frame) => frame.payload);
  }

  /** The payload of the first such event, past or future. */
  event(name, matches) {
    return until(() => this.events(name, matches)[0], `the event ${name} ${matches ?? ""}`);
  }

  close() {
    this.socket.terminate();
  }

  #receive(frame) {
    if (this.record) this.frames.push(frame);
    if (frame.type === "res") {
      const request = take(this.#requests, frame.id);
      if (frame.ok) request?.resolve(frame.payload);
      else request?.reject(Object.assign(new Error(), frame.error));
    } else if (frame.event === "chat" && ENDINGS.has(frame.payload.state)) {
      take(this.#runs, frame.payload.runId)?.resolve(frame.payload);
    }
  }

  #end(code, reason) {
    this.closed = { code, reason: String(reason) };
    for (const { reject } of [...this.#requests.values(), ...this.#runs.values()])
      reject(new Error("connection closed"));
  }
}

function take(map, key) {
  const value = map.get(key);
  map.delete(key);
  return value;
}
