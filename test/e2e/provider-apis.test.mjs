// Each model API against a mock that someone else wrote, and what only a real restart can show of Anthropic's.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { LLMock } from "@copilotkit/aimock";
import { startGateway, until } from "./support/gateway.mjs";

const speaking = (api, baseUrl) => ({ models: { providers: { mock: { api, baseUrl } } } });

for (const api of ["openai-completions", "openai-responses", "anthropic-messages"]) {
  test(`${api}: text, parallel tool calls and errors`, async (t) => {
    const greeting = 'Grüße 😀😀😀, "friend"\nbye';
    const reading = (path) => ({ name: "read", arguments: JSON.stringify({ path }) });
    const results = (request) => request.messages.filter((message) => message.role === "tool");
    const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 3 });
    mock.onMessage("hello", { content: greeting });
    mock.onMessage("forbidden", { error: { message: "not for you", type: "permission_error" }, status: 403 });
    mock.on({ predicate: (request) => results(request).length > 0 }, { content: "both read" });
    mock.onMessage("read them", { toolCalls: [reading("a.txt"), reading("b.txt")] });
    await mock.start();
    t.after(() => mock.stop());

    const { client, workspace } = await startGateway(t, { config: speaking(api, `${mock.url}/v1`) });
    for (const name of ["a", "b"]) writeFileSync(join(workspace, `${name}.txt`), `inside ${name}`);
    assert.equal((await client.turn("main", "hello")).text, greeting);
    assert.equal((await client.turn("main", "read them")).text, "both read");
    assert.deepEqual(
      results(mock.getLastRequest().body).map((message) => /inside \w/.exec(message.content)?.[0]),
      ["inside a", "inside b"],
    );
    assert.match((await client.turn("other", "forbidden")).text, /denied access \(HTTP 403\): not for you/);
  });
}

test("signed thinking goes back unchanged after a crash, and a block cut before its signature never does", async (t) => {
  const requests = [];
  const server = createServer(async (request, response) => {
    const send = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    requests.push({ headers: request.headers, body: await json(request), send, response });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());

  function answer({ send, response }, blocks, stop_reason) {
    blocks.forEach(({ thinking, signature, ...block }, index) => {
      send({ type: "content_block_start", index, content_block: block });
      if (thinking) send({ type: "content_block_delta", index, delta: { type: "thinking_delta", thinking } });
      if (signature)
        send({ type: "content_block_delta", index, delta: { type: "signature_delta", signature } });
      send({ type: "content_block_stop", index });
    });
    if (!stop_reason) return;
    send({ type: "message_delta", delta: { stop_reason } });
    send({ type: "message_stop" });
    response.end();
  }

  const gateway = await startGateway(t, {
    config: speaking("anthropic-messages", `http://127.0.0.1:${server.address().port}`),
  });
  const { runId } = await gateway.client.send("main", "look around");
  const signed = [
    { type: "thinking", thinking: 'Look "here" first.\n é', signature: "c2ln+/1=" },
    { type: "thinking", thinking: "", signature: "c2ln+/2=" },
    { type: "redacted_thinking", data: "cmVk" },
    { type: "tool_use", id: "toolu_1", name: "ls", input: { path: "." } },
  ];
  answer(await until(() => requests[0]), signed, "tool_use");
  answer(await until(() => requests[1]), [{ type: "thinking", thinking: "UNSIGNED" }]);
  await gateway.crash();

  const resumed = await until(() => requests[2]);
  assert.equal(resumed.headers["x-api-key"], "mock-api-key");
  assert.deepEqual(resumed.body.messages[1], { role: "assistant", content: signed });
  assert.deepEqual(
    [resumed.body.system, resumed.body.tools],
    [requests[0].body.system, requests[0].body.tools],
  );
  answer(
    resumed,
    [
      { type: "text", text: "seen" },
      { type: "thinking", thinking: "UNSIGNED" },
    ],
    "end_turn",
  );
  assert.equal((await gateway.client.wait(runId)).text, "seen");

  await gateway.client.send("main", "and now?");
  assert.doesNotMatch(JSON.stringify((await until(() => requests[3])).body), /UNSIGNED/);
});
