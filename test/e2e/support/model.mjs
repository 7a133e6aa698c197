// An OpenAI-compatible model that a test scripts. Like real ones, it refuses a call without its result.
import { once } from "node:events";
import { createServer } from "node:http";
import { textOf } from "./client.mjs";
import { until } from "./wait.mjs";

const chunk = (delta, finish = null) =>
  `data: ${JSON.stringify({ id: "c", object: "chat.completion.chunk", model: "scripted", choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;

function pairingFault(messages) {
  let open = new Set();
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.delete(message.tool_call_id)) return `the result ${message.tool_call_id} follows no call`;
    } else if (open.size > 0) break;
    else open = new Set((message.tool_calls ?? []).map((call) => call.id));
  }
  return open.size > 0 ? `the call ${[...open][0]} has no result` : undefined;
}

let nextCallId = 0;

/** One request to the model. It is held open until `say`, `call`, `fail` or `hangUp` ends it. */
class ModelCall {
  /** The gateway hung up before the answer was whole. */
  abandoned = false;

  constructor(body, headers, response) {
    Object.assign(this, { body, headers, response, messages: body.messages });
    response.on("close", () => {
      this.abandoned = !response.writableEnded;
    });
  }

  /** The text of each message with this role. */
  texts(role) {
    return this.messages.filter((message) => message.role === role).map(textOf);
  }

  /** The newest user message. */
  get prompt() {
    return this.texts("user").at(-1);
  }

  /** The tool results since the newest assistant message. */
  get results() {
    const since = this.messages.findLastIndex((message) => message.role === "assistant");
    return this.messages
      .slice(since + 1)
      .filter((message) => message.role === "tool")
      .map(textOf);
  }

  get toolNames() {
    return (this.body.tools ?? []).map((tool) => tool.function.name);
  }

  /** Whether the text occurs in any message. */
  mentions(text) {
    return this.messages.some((message) => textOf(message).includes(text));
  }

  stream(text) {
    this.#open().write(chunk({ role: "assistant", content: text }));
  }

  say(text = "") {
    this.#open().end(`${chunk({ role: "assistant", content: text })}${chunk({}, "stop")}data: [DONE]\n\n`);
  }

  call(name, args) {
    this.callAll([[name, args]]);
  }

  /** `calls` are `[name, arguments]` pairs; arguments given as a string go out unchanged. */
  callAll(calls) {
    const tool_calls = calls.map(([name, args], index) => ({
      index,
      id: `call_${nextCallId++}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    this.#open().end(`${chunk({ role: "assistant", tool_calls })}${chunk({}, "tool_calls")}data: [DONE]\n\n`);
  }

  fail(status, message, headers = {}) {
    this.response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(JSON.stringify({ error: { message } }));
  }

  hangUp() {
    this.response.destroy();
  }

  #open() {
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" });
    return this.response;
  }
}

export const echo = (call) => call.say(`echo: ${call.prompt}`);
/** Leaves each call open, for the test to take with `next` and answer. */
export const hold = () => {};

export class Model {
  /** Every valid request, unless `record` is false. */
  calls = [];
  record = true;
  /** Why each invalid request was refused. A test that leaves any here fails. */
  refusals = [];
  #taken = 0;

  /** `script(call)` answers each request, and can be replaced at any time. */
  static async start(script = echo) {
    const model = new Model();
    model.script = script;
    model.server = createServer((request, response) => {
      const parts = [];
      request.on("data", (part) => parts.push(part));
      request.on("end", () => model.#answer(request, Buffer.concat(parts), response));
    });
    model.server.keepAliveTimeout = 120_000;
    await once(model.server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
    model.url = `http://127.0.0.1:${model.server.address().port}/v1`;
    return model;
  }

  /** The oldest call that `next` has not yet returned. */
  next() {
    const index = this.#taken++;
    return until(() => this.calls[index], `model call ${index + 1}`);
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  #answer(request, bytes, response) {
    if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
    const call = new ModelCall(JSON.parse(bytes), request.headers, response);
    const fault = pairingFault(call.messages);
    if (fault) {
      this.refusals.push(fault);
      return call.fail(400, fault);
    }
    if (this.record) this.calls.push(call);
    this.script(call);
  }
}
