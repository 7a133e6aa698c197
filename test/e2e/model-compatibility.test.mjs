// What real providers reject and what real models write, on the real binary.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { test } from "node:test";
import { startAnthropicMock } from "./support/anthropic.mjs";
import { startChat, Telegram } from "./support/chat/chat.mjs";
import { createGateway, echo, startGateway } from "./support/gateway.mjs";

const writeUserFile = {
  type: "tool_use",
  id: "t1",
  name: "write",
  input: { path: "USER.md", content: "Ada" },
};
const answerWith = (text) => ({ blocks: [{ type: "text", text }] });

async function startClaude(t, providerName, respond) {
  const mock = await startAnthropicMock(t, respond);
  const config = {
    models: { providers: { [providerName]: { api: "anthropic-messages", baseUrl: mock.url } } },
    agents: { defaults: { model: { primary: `${providerName}/claude-sonnet-5-6` } } },
  };
  return { mock, gateway: await startGateway(t, { config }) };
}

function sendDeltas(call, deltas, finishReason = "stop") {
  const choices = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: finishReason }];
  const events = choices.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  call.response.writeHead(200).end(`${events.join("")}data: [DONE]\n\n`);
}

const createImage = (marker) => ({
  fileName: `${marker}.png`,
  content: Buffer.from(`\x89PNG\r\n\x1a\n${marker}`, "latin1").toString("base64"),
});

test("a write to USER.md changes no earlier byte, also across a crash, and the model is told of it", async (t) => {
  const { mock, gateway } = await startClaude(t, "proxy", ({ messages }) =>
    messages.length === 1 ? { blocks: [writeUserFile], stopReason: "tool_use" } : answerWith("saved"),
  );
  assert.equal((await gateway.client.turn("main", "I am Ada")).text, "saved");
  await gateway.crash();
  assert.equal((await gateway.client.turn("main", "and now?")).text, "saved");
  const { body, thinkingBlocks } = mock.requests.at(-1);
  assert.deepEqual(thinkingBlocks, [{ isBound: true }, { isBound: true }]);
  assert.equal(mock.rejectionCount, 0);
  assert.deepEqual(body.system, mock.requests[0].body.system);
  assert.match(JSON.stringify(body.messages), /Note from the gateway.*USER\.md.*Ada/);

  mock.respond = () => answerWith("hello");
  await gateway.client.turn("other", "hi");
  assert.match(mock.requests.at(-1).body.system[0].text, /USER\.md">\nAda/);
});

for (const [providerName, expectedRejectionCount] of [
  ["anthropic", 0],
  ["proxy", 1],
]) {
  test(`${providerName}: a changed prefix fails no turn, and is repaired at most once`, async (t) => {
    const { mock, gateway } = await startClaude(t, providerName, () => answerWith("ok"));
    await gateway.client.turn("main", "one");
    await gateway.kill();
    rmSync(join(gateway.state, "prompts"), { recursive: true });
    writeFileSync(join(gateway.workspace, "MEMORY.md"), "new");
    for (const message of ["two", "three"]) {
      await gateway.start();
      assert.equal((await gateway.client.turn("main", message)).text, "ok");
      await gateway.stop();
    }
    assert.equal(mock.rejectionCount, expectedRejectionCount);
    assert.deepEqual(mock.requests.at(-1).thinkingBlocks.at(-1), { isBound: true });
  });
}

test("a refused response runs no tool and delivers none of its text", async (t) => {
  const blocks = [
    { type: "text", text: "The first step" },
    { ...writeUserFile, input: { path: "x", content: "" } },
  ];
  const { gateway } = await startClaude(t, "proxy", () => ({ blocks, stopReason: "refusal" }));
  assert.match((await gateway.client.turn("main", "do it")).text, /^The model \S+ declined to answer/);
  assert.equal(existsSync(join(gateway.workspace, "x")), false);
});

test("an answer that stops at the context window leads to a compaction", async (t) => {
  const { mock, gateway } = await startClaude(t, "proxy", () => answerWith("noted"));
  await gateway.client.turn("main", "EARLIER ".repeat(2000));
  mock.respond = ({ tools, messages }) => {
    if (!tools) return answerWith("THE GIST");
    return JSON.stringify(messages).includes("EARLIER")
      ? { blocks: [], stopReason: "model_context_window_exceeded" }
      : answerWith("ok");
  };
  assert.equal((await gateway.client.turn("main", "next")).text, "ok");
  assert.match(JSON.stringify(mock.requests.at(-1).body.messages), /THE GIST/);
});

test("an image error inside a Responses stream costs that image, and later turns no retry", async (t) => {
  const image = createImage("corrupt");
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = await readText(request);
    bodies.push(body);
    const output = [{ type: "message", content: [{ type: "output_text", text: "ok" }] }];
    const event = body.includes(image.content)
      ? {
          type: "response.failed",
          response: { error: { code: "image_parse_error", message: "Unreadable." } },
        }
      : { type: "response.completed", response: { output } };
    response.end(`data: ${JSON.stringify(event)}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const mock = { api: "openai-responses", baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
  const { client } = await startGateway(t, { config: { models: { providers: { mock } } } });
  assert.equal((await client.turn("main", "look", { attachments: [image] })).text, "ok");
  assert.equal((await client.turn("main", "next")).text, "ok");
  assert.deepEqual(
    bodies.map((body) => body.includes(image.content)),
    [true, false, false],
  );
});

test("reasoning goes back with every answer, under the name that it came with", async (t) => {
  const { client, model } = await startGateway(t);
  const details = [{ type: "reasoning.encrypted", data: "SIG", id: "c1", index: 0 }];
  for (const reasoning of [
    { reasoning_content: "R1" },
    { reasoning: "R1" },
    { reasoning_details: details },
  ]) {
    model.script = (call) => sendDeltas(call, [reasoning, { content: "Hello." }]);
    await client.turn("main", "first");
    await client.turn("main", "second");
    assert.deepEqual(model.calls.at(-1).messages.at(-2), {
      role: "assistant",
      content: "Hello.",
      ...reasoning,
    });
  }
});

test("a repair is remembered for the model's other sessions", async (t) => {
  const script = (call) =>
    call.body.max_tokens ? call.fail(400, "Unsupported parameter: 'max_tokens'") : echo(call);
  const config = { models: { providers: { mock: { models: [{ id: "scripted", maxTokens: 1000 }] } } } };
  const { client, model } = await startGateway(t, { script, config });
  for (const session of ["a", "b"]) assert.equal((await client.turn(session, "hi")).text, "echo: hi");
  assert.deepEqual(
    model.calls.map(({ body }) => body.max_completion_tokens),
    [undefined, 1000, 1000],
  );
});

test("one bad image hides only itself, also after a crash", async (t) => {
  const [good, bad, later] = ["good", "bad", "later"].map(createImage);
  const hasImage = (call, image) => JSON.stringify(call.body).includes(image.content);
  const script = (call) =>
    hasImage(call, bad) ? call.fail(400, "Could not process image") : call.say("seen");
  const gateway = await startGateway(t, { script });
  assert.equal((await gateway.client.turn("main", "look", { attachments: [bad, good] })).text, "seen");
  await gateway.crash();
  const callCount = gateway.model.calls.length;
  await gateway.client.turn("main", "and this", { attachments: [later] });
  const calls = gateway.model.calls.slice(callCount);
  assert.deepEqual(
    calls.map((call) => [good, bad, later].map((image) => hasImage(call, image))),
    [[true, false, true]],
  );
});

test("a rejection in unknown words compacts a long context, and nothing is withheld", async (t) => {
  const script = (call) =>
    JSON.stringify(call.messages).length > 30_000 ? call.fail(400, "输入内容过长") : call.say("Ready.");
  const { client, model } = await startGateway(t, { script });
  for (let index = 0; index < 12; index++)
    assert.equal((await client.turn("main", `${index}: ${"data ".repeat(800)}`)).text, "Ready.");
  assert.ok(model.calls.at(-1).mentions("[Summary of the earlier part"));
  assert.ok(!model.calls.some((call) => call.mentions("rejected this text")));
});

test("an unexplained rejection compacts nothing while a fallback answers", async (t) => {
  const config = {
    models: { providers: { mock: { models: [{ id: "scripted" }, { id: "spare" }] } } },
    agents: { defaults: { model: { fallbacks: ["mock/spare"] } } },
  };
  const script = (call) => (call.body.model === "spare" ? call.say("spare") : call.fail(400, "no"));
  const { client, model } = await startGateway(t, { script, config });
  for (let index = 0; index < 4; index++)
    assert.equal((await client.turn("main", "data ".repeat(2000))).text, "spare");
  assert.equal(model.calls.at(-1).texts("user").length, 4);
  assert.ok(model.calls.every((call) => call.toolNames.length > 0));
});

test("a message that the provider rejects fails its own turn and no later one", async (t) => {
  const script = (call) => (call.mentions("POISON") ? call.fail(400, "Content Exists Risk") : echo(call));
  const { client, model } = await startGateway(t, { script });
  await client.turn("main", "earlier");
  assert.match((await client.turn("main", "POISON")).text, /Content Exists Risk/);
  assert.equal((await client.turn("main", "next")).text, "echo: next");
  const callCount = model.calls.length;
  assert.equal((await client.turn("main", "last")).text, "echo: last");
  assert.equal(model.calls.length, callCount + 1);
  assert.ok(model.calls.at(-1).mentions("echo: earlier"));
});

test("an empty or abnormally stopped answer is retried, and a call written as text never runs", async (t) => {
  const { client, model, workspace } = await startGateway(t);
  const markup = '<tool_call>{"name":"write","arguments":{"path":"x","content":""}}</tool_call>';
  for (const [content, finishReason] of [
    ["", "stop"],
    ["", "function_call_filter: MALFORMED_FUNCTION_CALL"],
    ["The first step is to", "insufficient_system_resource"],
    [markup, "stop"],
  ]) {
    model.script = (call) => {
      model.script = (retry) => retry.say("ok");
      sendDeltas(call, [{ content }], finishReason);
    };
    assert.equal((await client.turn("main", "go")).text, "ok");
  }
  model.script = (call) => call.say(markup);
  assert.match((await client.turn("main", "go")).text, /wrote a tool call as text, so it was not run/);
  assert.equal(existsSync(join(workspace, "x")), false);
});

test("a chat gets the text before a call and the answer, without tags or the silence token", async (t) => {
  const readCall = { index: 0, id: "c", function: { name: " ls", arguments: '{"limit":"5"}' } };
  const script = (call) =>
    call.results.length === 0
      ? sendDeltas(
          call,
          [{ content: "<think>hm</think>\n\nTake the 07:40." }, { tool_calls: [readCall] }],
          "tool_calls",
        )
      : call.say("[[reply_to_current]] Saved.\n\nNO_REPLY");
  const chat = await startChat(t, Telegram, { script });
  await chat.ask("Which train?", undefined, "Saved.");
  assert.deepEqual(
    chat.provider.posts.map(({ text }) => text),
    ["Take the 07:40.", "Saved."],
  );
  assert.doesNotMatch(chat.model.calls.at(-1).results[0], /no tool|not run/);
  assert.equal(
    (await chat.gateway.cli(["agent", "--message", "Which?"])).stdout,
    "Take the 07:40.\nSaved.\n",
  );
});

test("models list and models check need no gateway, and say what works", async (t) => {
  const script = (call) => {
    if (call.prompt.includes("Oslo and") && call.results.length === 0)
      return call.callAll(["Oslo", "Lima"].map((city) => ["get_weather", { city }]));
    if (JSON.stringify(call.body).includes("image_url"))
      return call.fail(400, "image input is not supported");
    sendDeltas(call, [{ reasoning_content: "hm" }, { content: "fine" }]);
  };
  const gateway = await createGateway(t, { script });
  const { models } = await gateway.cliJson(["models", "list"]);
  assert.deepEqual(
    models.map(({ model, api, hasKey, agents }) => ({ model, api, hasKey, agents })),
    [{ model: "mock/scripted", api: "openai-completions", hasKey: true, agents: ["main"] }],
  );

  const { checks } = await gateway.cliJson(["models", "check"]);
  assert.deepEqual(
    checks.slice(1).map(({ name, status }) => `${name}: ${status}`),
    ["parallel tool calls: ok", "reasoning: ok", "image: limited", "aborted call: ok", "changed prompt: ok"],
  );
  assert.equal(existsSync(join(gateway.state, "prompts")), false);

  gateway.model.script = (call) =>
    call.toolNames.length > 0 ? call.fail(400, "tools are unsupported") : echo(call);
  const failed = await gateway.cli(["models", "check", "mock/scripted"]);
  assert.equal(failed.status, 1);
  assert.match(failed.stdout, /failed +streaming: .*tools are unsupported\nskipped +parallel tool calls/);
  assert.match((await gateway.cli(["models", "check", "groq/x"])).stderr, /set GROQ_API_KEY/);
});
