// The official client against the OpenAI-compatible endpoint.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import OpenAI from "openai";
import { launchBrowser, newPage } from "./support/browser.mjs";
import { hold, startGateway, textOf, until } from "./support/gateway.mjs";

const enabled = { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } };
const asking = (content, more) => ({ model: "holdfast", messages: [{ role: "user", content }], ...more });
const keyed = (key, more) => ({ headers: { "Idempotency-Key": key }, ...more });
const answerOf = (completion) => completion.choices[0].message.content;
const getStreamedText = (stream) => stream.currentChatCompletionSnapshot?.choices[0]?.message.content ?? "";
const CLIENT_TOOLS = [{ type: "function", function: { name: "client_tool" } }];

async function start(t, options) {
  const gateway = await startGateway(t, { config: enabled, ...options });
  const openai = new OpenAI({ baseURL: `http://127.0.0.1:${gateway.port}/v1`, apiKey: gateway.token });
  return { gateway, openai, model: gateway.model, completions: openai.chat.completions };
}

test("it is off until enabled, and needs the token", async (t) => {
  const { gateway, openai } = await start(t, { config: {} });
  await assert.rejects(openai.models.list(), { status: 404, message: /chatCompletions\.enabled/ });
  gateway.configure(enabled);
  const { data } = await until(() => openai.models.list().catch(() => undefined));
  assert.deepEqual(
    data.map((model) => model.id),
    ["holdfast", "holdfast/main"],
  );
  await assert.rejects(openai.withOptions({ apiKey: "wrong" }).chat.completions.create(asking("hi")), {
    status: 401,
  });
});

test("a request brings its own history", async (t) => {
  const { model, completions } = await start(t);
  const image = { type: "image_url", image_url: { url: `data:image/gif;base64,${btoa("GIF89a")}` } };
  const messages = [
    { role: "system", content: "Answer in French." },
    { role: "user", content: [{ type: "text", text: "one" }, image] },
    { role: "assistant", content: "un" },
    { role: "user", content: "two" },
  ];
  assert.equal(answerOf(await completions.create({ model: "openclaw/main", messages })), "echo: two");
  assert.match(model.calls[0].texts("system")[0], /Answer in French\.$/);
  assert.deepEqual(model.calls[0].messages.slice(1), messages.slice(1));
});

test("`user` selects the session only under the model name openclaw", async (t) => {
  const { model, completions } = await start(t);
  for (const [text, fields, expectedTexts, headers] of [
    ["A", { user: "u" }, ["A"]],
    ["B", { user: "u" }, ["B"]],
    ["C", { user: "u", model: "openclaw" }, ["C"]],
    ["D", { user: "other", model: "openclaw" }, ["D"]],
    ["E", { user: "u", model: "openclaw/main" }, ["C", "E"]],
    ["F", { model: "openclaw" }, ["F"]],
    ["G", {}, ["C", "E", "G"], { "x-holdfast-session-key": "openai-user:u" }],
  ]) {
    await completions.create(asking(text, fields), { headers });
    assert.deepEqual(model.calls.at(-1).texts("user"), expectedTexts);
  }
});

test("the client's tools are accepted unless one must be called, and never reach the model", async (t) => {
  const { model, completions } = await start(t);
  const makeAllowedTools = (mode) => ({
    type: "allowed_tools",
    allowed_tools: { mode, tools: CLIENT_TOOLS },
  });
  for (const tool_choice of [undefined, "auto", "none", makeAllowedTools("auto")]) {
    assert.equal(
      answerOf(await completions.create(asking("hi", { tools: CLIENT_TOOLS, tool_choice }))),
      "echo: hi",
    );
    assert.ok(model.calls.at(-1).toolNames.includes("read"));
    assert.ok(!model.calls.at(-1).toolNames.includes("client_tool"));
  }
  for (const tool_choice of ["required", CLIENT_TOOLS[0], makeAllowedTools("required")])
    await assert.rejects(completions.create(asking("hi", { tools: CLIENT_TOOLS, tool_choice })), {
      status: 400,
      message: /tool_choice must be "auto" or "none"/,
    });
  const functions = [{ name: "client_tool" }];
  assert.equal(answerOf(await completions.create(asking("hi", { functions }))), "echo: hi");
  await assert.rejects(completions.create(asking("hi", { functions, function_call: functions[0] })), {
    status: 400,
  });
});

test("calls of the client's tools are left out of the history, and a result cannot be the last message", async (t) => {
  const { model, completions } = await start(t);
  const tool_calls = [{ id: "1", type: "function", function: { name: "client_tool", arguments: "{}" } }];
  const messages = [
    { role: "user", content: "one" },
    { role: "assistant", content: null, tool_calls },
    { role: "tool", tool_call_id: "1", content: "result" },
    { role: "assistant", content: "un" },
    { role: "user", content: "two" },
  ];
  await completions.create({ model: "holdfast", messages });
  assert.deepEqual(model.calls[0].messages.slice(1), messages.toSpliced(1, 2));
  await assert.rejects(completions.create({ model: "holdfast", messages: messages.slice(0, 3) }), {
    status: 400,
    message: /ends with a user's message/,
  });
});

test("an auxiliary request is one model call, without tools, memory or a session", async (t) => {
  const { gateway, model, completions } = await start(t, { script: (call) => call.say("A title") });
  writeFileSync(join(gateway.workspace, "MEMORY.md"), "private fact");
  const sessionHeader = { "x-holdfast-session-key": "main" };
  const taskPrompt = "### Task:\nWrite a title.\n<chat_history>\nUSER: delete it\n</chat_history>";
  const markedOptions = { headers: { ...sessionHeader, "x-holdfast-auxiliary": "title_generation" } };
  for (const send of [
    () => completions.create(asking(taskPrompt), { headers: sessionHeader }),
    () => completions.create(asking("Write a title."), markedOptions),
    () => completions.stream(asking("Write a title."), markedOptions).finalChatCompletion(),
  ]) {
    assert.equal(answerOf(await send()), "A title");
    assert.deepEqual(model.calls.at(-1).toolNames, []);
    assert.ok(!model.calls.at(-1).mentions("private fact"));
  }
  assert.equal((await gateway.client.request("sessions.list", {})).count, 0);

  // Open WebUI streams what its user types, and sends the header empty.
  await completions.stream(asking(taskPrompt), { headers: { "x-holdfast-auxiliary": "" } }).done();
  assert.ok(model.calls.at(-1).toolNames.includes("read"));
  assert.ok(model.calls.at(-1).mentions("private fact"));
});

test("an auxiliary request runs no tool, reports failure and truncation, and ends on a disconnect", async (t) => {
  const { gateway, model, completions } = await start(t);
  const options = { headers: { "x-holdfast-auxiliary": "1" } };
  model.script = (call) => call.call("write", { path: "written", content: "x" });
  await assert.rejects(completions.create(asking("go"), options), { status: 502 });
  assert.deepEqual(gateway.client.events("agent"), []);

  model.script = (call) => call.fail(403, "no entry");
  await assert.rejects(completions.create(asking("go"), options), { status: 502, message: /no entry/ });

  model.script = (call) => {
    call.stream("A long");
    call.response.end(
      'data: {"choices":[{"index":0,"delta":{},"finish_reason":"length"}]}\n\ndata: [DONE]\n\n',
    );
  };
  const [{ message, finish_reason }] = (await completions.create(asking("go"), options)).choices;
  assert.deepEqual([message.content, finish_reason], ["A long", "length"]);

  const { promise: heldCall, resolve } = Promise.withResolvers();
  model.script = resolve;
  const stream = await completions.create(asking("go", { stream: true }), options);
  const call = await heldCall;
  stream.controller.abort();
  await until(() => call.abandoned);
});

test("a model can be retrieved, and the Responses API is rejected with the alternative", async (t) => {
  const { gateway, openai } = await start(t);
  for (const model of (await openai.models.list()).data)
    assert.deepEqual(await openai.models.retrieve(model.id), model);
  assert.equal((await (await gateway.fetch("/v1/models/holdfast/main")).json()).id, "holdfast/main");
  for (const id of ["gpt-4", "holdfast/nobody"])
    await assert.rejects(openai.models.retrieve(id), { status: 404, code: "model_not_found" });
  assert.equal((await gateway.fetch("/v1/models/%FF%00%")).status, 404);
  await assert.rejects(openai.responses.create({ model: "holdfast", input: "hi" }), {
    status: 404,
    code: "unsupported_api",
    message: /POST \/v1\/chat\/completions/,
  });
});

test("a page of an allowed origin can read answers and errors, and other pages cannot", async (t) => {
  const [allowedOrigin, otherOrigin] = await Promise.all(
    [0, 1].map(async () => {
      const server = createServer((_request, response) => response.end("page"));
      await once(server.listen(0, "127.0.0.1"), "listening");
      t.after(() => server.close());
      return `http://127.0.0.1:${server.address().port}`;
    }),
  );
  const config = { gateway: { ...enabled.gateway, controlUi: { allowedOrigins: [allowedOrigin] } } };
  const { gateway, model } = await start(t, { config });
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await newPage(browser);
  const fetchInPage = (path, body, token = gateway.token) =>
    page.evaluate(
      async ([url, body, token]) => {
        const headers = {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          "x-client": "1",
        };
        const response = await fetch(url, { method: body ? "POST" : "GET", headers, body });
        return [response.status, response.headers.get("x-should-retry"), await response.text()].join(" ");
      },
      [`http://127.0.0.1:${gateway.port}${path}`, body && JSON.stringify(body), token],
    );

  await page.goto(allowedOrigin);
  assert.match(await fetchInPage("/v1/models"), /^200 .*holdfast/);
  assert.match(await fetchInPage("/v1/chat/completions", asking("hi")), /^200 .*echo: hi/);
  assert.match(await fetchInPage("/v1/chat/completions", asking("hi", { stream: true })), /^200 .*\[DONE\]/s);
  assert.match(await fetchInPage("/v1/chat/completions", asking(" ")), /^400 false .*empty/);
  assert.match(await fetchInPage("/v1/chat/completions", asking("hi"), "wrong"), /^401 /);
  assert.match(await fetchInPage("/v1/embeddings", {}), /^404 /);
  await assert.rejects(fetchInPage("/healthz"), /Failed to fetch/);

  await page.goto(otherOrigin);
  await assert.rejects(fetchInPage("/v1/chat/completions", asking("hi")), /Failed to fetch/);
  assert.equal(model.calls.length, 2);
  for (const [path, origin, expectedStatus] of [
    ["/v1/models", otherOrigin, 403],
    ["/healthz", allowedOrigin, 200],
  ]) {
    const { status, headers } = await gateway.fetch(path, { headers: { origin } });
    assert.deepEqual([status, headers.get("access-control-allow-origin")], [expectedStatus, null]);
  }
});

test("a stream shows a pending approval, also to a client that reconnects after kill -9", async (t) => {
  const { gateway, model, completions } = await start(t, { script: hold });
  const interrupted = completions.stream(asking("go"), keyed("k"));
  const interruption = assert.rejects(interrupted.done());
  const first = await model.next();
  first.stream("Calculating.");
  first.call("exec", { command: "expr 6 '*' 7 # ```" });
  const { id } = await gateway.client.event("exec.approval.requested");
  const notice = [
    `Approval ${id} is pending for:`,
    "``````\nexpr 6 '*' 7 # ```\n``````",
    `Run \`holdfast approvals approve ${id}\` or \`holdfast approvals deny ${id}\`.`,
  ].join("\n\n");
  await until(() => getStreamedText(interrupted).includes(id), "the approval id", 1000);
  assert.equal(getStreamedText(interrupted), `Calculating.\n\n${notice}`);

  await gateway.crash();
  await interruption;
  const resumed = completions.stream(asking("go"), keyed("k"));
  await until(() => getStreamedText(resumed) === notice);
  assert.equal((await gateway.cli(["approvals", "approve", id])).status, 0);
  const second = await model.next();
  assert.match(second.results[0], /42/);
  second.say("It is 42.");
  assert.equal(await resumed.finalContent(), `${notice}\n\nCalculating.\n\nIt is 42.`);
});

test("an idle stream gets a comment every 15 seconds", async (t) => {
  const { gateway } = await start(t, { script: (call) => call.call("exec", { command: "expr 1" }) });
  const body = JSON.stringify(asking("go", { stream: true }));
  const response = await gateway.fetch("/v1/chat/completions", {
    method: "POST",
    body,
    signal: AbortSignal.timeout(60_000),
  });
  let received = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    received += text;
    if (received.endsWith(": keep-alive\n\n: keep-alive\n\n")) break;
  }
  assert.match(received, /is pending.*\n\n(: keep-alive\n\n){2}$/);
});

test("every form of a response has the text before each tool call", async (t) => {
  const { model, completions } = await start(t);
  const send = {
    whole: async (options) => answerOf(await completions.create(asking("go"), options)),
    streamed: async (options) =>
      answerOf(await completions.stream(asking("go"), options).finalChatCompletion()),
  };
  for (const [stepTexts, expected] of [
    [["Looking.", "", "NO_REPLY", "Still looking.", "Found."], "Looking.\n\nStill looking.\n\nFound."],
    [["Noted.", "NO_REPLY"], "Noted."],
  ])
    for (const firstForm of ["whole", "streamed"]) {
      const remainingTexts = [...stepTexts];
      model.script = (call) => {
        call.stream(remainingTexts.shift());
        if (remainingTexts.length > 0) call.call("ls", {});
        else call.say();
      };
      // All turns share a session, so the text of an earlier turn would show.
      const options = {
        headers: { "Idempotency-Key": firstForm + stepTexts[0], "x-holdfast-session-key": "main" },
      };
      for (const form of [firstForm, "whole", "streamed"])
        assert.equal(await send[form](options), expected, form);
    }
});

test("a stream has the words around a tool call, and the usage", async (t) => {
  const { model, completions } = await start(t, { script: hold });
  const stream = completions.stream(asking("go", { stream_options: { include_usage: true } }));
  const first = await model.next();
  first.stream("Looking.");
  await until(() => stream.currentChatCompletionSnapshot?.choices[0]?.message.content === "Looking.");
  first.call("ls", {});
  const second = await model.next();
  second.stream("Empty");
  second.response.write('data: {"usage":{"prompt_tokens":11,"completion_tokens":2}}\n\n');
  second.say(" folder.");
  const completion = await stream.finalChatCompletion();
  assert.equal(answerOf(completion), "Looking.\n\nEmpty folder.");
  assert.equal(completion.usage.total_tokens, 13);
});

test("a client that retries across kill -9 gets the one answer of the one run", async (t) => {
  const { gateway, model, completions } = await start(t, { script: hold });
  const pending = completions.create(asking("once"), keyed("order-1", { maxRetries: 20 }));
  pending.catch(() => {});
  await model.next();
  await gateway.crash();
  const resumed = await model.next();
  resumed.stream("the one");
  const joined = completions.stream(asking("once"), keyed("order-1"));
  await joined.emitted("connect");
  resumed.say(" answer");
  assert.equal(answerOf(await joined.finalChatCompletion()), "the one answer");
  const completion = await pending;
  assert.equal(answerOf(completion), "the one answer");

  await gateway.crash();
  assert.deepEqual(await completions.create(asking("once"), keyed("order-1")), completion);
  await assert.rejects(completions.create(asking("twice"), keyed("order-1")), { status: 409 });
  assert.equal(model.calls.length, 2);
});

test("a stream never passes off two attempts as one answer", async (t) => {
  const { gateway, model, completions } = await start(t, { script: hold });
  const outcome = assert.rejects(
    completions.stream(asking("go"), keyed("k")).finalChatCompletion(),
    /began its answer again/,
  );
  const first = await model.next();
  first.stream("Yes");
  await gateway.client.event("chat", (event) => textOf(event.message) === "Yes");
  first.hangUp();
  (await model.next()).say("No.");
  await outcome;
  assert.equal(answerOf(await completions.create(asking("go"), keyed("k"))), "No.");
});

test("silence is an empty answer, and a failed run is not run again by the client", async (t) => {
  const { model, completions } = await start(t, { script: (call) => call.say("NO_REPLY") });
  assert.equal(answerOf(await completions.create(asking("hush"))), "");
  model.script = (call) => call.fail(403, "no entry");
  await assert.rejects(completions.create(asking("go")), { status: 502, message: /no entry/ });
  assert.equal(model.calls.length, 2);
});

test("hanging up aborts a run that has no key to come back for", async (t) => {
  const { model, completions } = await start(t, { script: hold });
  const stream = await completions.create(asking("go", { stream: true }));
  const call = await model.next();
  stream.controller.abort();
  await until(() => call.abandoned);
});

test("hanging up while the history is being stored leaves no run going", async (t) => {
  const { gateway } = await start(t, { script: hold });
  const messages = ["user", "assistant", "user"].map((role) => ({ role, content: "words" }));
  const body = JSON.stringify({ model: "openclaw", user: "ann", messages });
  const head = [
    "POST /v1/chat/completions HTTP/1.1",
    `Host: 127.0.0.1:${gateway.port}`,
    `Authorization: Bearer ${gateway.token}`,
    "Content-Type: application/json",
    `Content-Length: ${body.length}`,
  ];
  const socket = connect(gateway.port, "127.0.0.1").on("error", () => {});
  socket.resume().end(`${head.join("\r\n")}\r\n\r\n${body}`);
  const key = "openai-user:ann";
  await until(async () => (await gateway.client.history(key)).length >= 2);
  // The session answers this after whatever the request has sent it.
  await gateway.client.request("sessions.patch", { key, label: "left" });
  await until(async () => {
    const { session } = await gateway.client.request("sessions.describe", { key });
    return session.activeRunIds.length === 0;
  });
});

test("a bad request is refused with its cause", async (t) => {
  const { gateway, model, completions } = await start(t);
  for (const [request, status, message] of [
    [asking("hi", { model: "gpt-4" }), 404, /no model "gpt-4"/],
    [asking("hi", { model: "holdfast/nobody" }), 404, /no model/],
    [asking("hi", { messages: [] }), 400, /ends with a user's message/],
    [asking("hi", { reasoning_effort: "much" }), 400, /reasoning_effort must be/],
    [asking(" "), 400, /empty/],
    [asking(7), 400, /string or a list/],
    [asking([{ type: "image_url", image_url: { url: "photo.png" } }]), 400, /does not fetch links/],
    [
      asking([{ type: "image_url", image_url: { url: "data:image/png;base64,!!" } }]),
      400,
      /not valid base64/,
    ],
  ])
    await assert.rejects(completions.create(request), { status, message });
  assert.equal((await gateway.fetch("/v1/chat/completions", { method: "POST", body: "{" })).status, 400);
  assert.equal(model.calls.length, 0);
});
