// Holdfast as a client of llama.cpp's server, through each of its APIs.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import OpenAI from "openai";
import { textOf, times, until } from "../e2e/support/gateway.mjs";
import { startLlamaServer } from "./support/llama-server.mjs";
import {
  assertAnswerIsGenerated,
  getGeneratedText,
  MODEL_APIS,
  requireExecCall,
} from "./support/model-apis.mjs";
import { PEER_TIMEOUT_MS } from "./support/peer-process.mjs";
import { startRealModelGateway } from "./support/real-model-gateway.mjs";

/** Resolves to the answer, and the number of times that clients were sent a part of it. */
async function runTurn(gateway, message) {
  const { runId } = await gateway.client.send("main", message);
  const getEvents = (...states) =>
    gateway.client.events("chat", (event) => event.runId === runId && states.includes(event.state));
  const end = await until(() => getEvents("final", "error", "aborted")[0], `run ${runId}`, PEER_TIMEOUT_MS);
  assert.equal(end.state, "final", end.errorMessage);
  return { answer: textOf(end.message), deltaCount: getEvents("delta").length };
}

const containsText = (exchange, text) =>
  JSON.stringify(exchange.body).includes(JSON.stringify(text.trim()).slice(1, -1));

describe("a conversation with the default tools", () => {
  let llamaServer;
  before(async () => {
    llamaServer = await startLlamaServer();
  });
  after(() => llamaServer?.stop());

  for (const [api, { path }] of Object.entries(MODEL_APIS))
    test(`${api}: two streamed turns, then a tool call and its result`, async (t) => {
      const { gateway, modelProxy } = await startRealModelGateway(t, llamaServer, { api });
      const { exchanges } = modelProxy;

      const first = await runTurn(gateway, "What is the capital of France?");
      assertAnswerIsGenerated(first.answer, exchanges[0]);
      assert.match(first.answer, /Paris/);
      assert.ok(first.deltaCount > 1, `deltaCount is ${first.deltaCount}`);
      assert.ok(exchanges[0].body.tools.length > 5);

      const second = await runTurn(gateway, "What is the capital of Italy?");
      assertAnswerIsGenerated(second.answer, exchanges[1]);
      assert.ok(containsText(exchanges[1], getGeneratedText(exchanges[0])));

      modelProxy.rewriteNextRequest = (body) => requireExecCall(api, body, "expr 111111 + 222222");
      const third = await runTurn(gateway, "Add the numbers.");
      assert.ok(containsText(exchanges[3], "333333"), "the tool result is missing from the request");
      assertAnswerIsGenerated(third.answer, exchanges[3]);

      assert.deepEqual(
        exchanges.map((exchange) => [exchange.path, exchange.status]),
        times(4, () => [path, 200]),
      );
      const { usage } = (await gateway.client.history("main")).at(-1);
      assert.ok(usage.input > 0 && usage.output > 0, JSON.stringify(usage));
    });

  for (const api of Object.keys(MODEL_APIS))
    test(`${api}: models check passes, and reports that the model takes no image`, async (t) => {
      const { gateway } = await startRealModelGateway(t, llamaServer, { api });
      const { ok, checks } = await gateway.cliJson(["models", "check"]);
      const findCheck = (name) => checks.find((check) => check.name === name);
      assert.deepEqual(
        [ok, findCheck("streaming").status, findCheck("image").detail],
        [true, "ok", "the server rejected the image"],
      );
    });
});

describe("a context overflow", () => {
  let llamaServer;
  before(async () => {
    llamaServer = await startLlamaServer({ contextTokens: 2048 });
  });
  after(() => llamaServer?.stop());

  const history = times(50, (index) => [
    {
      role: "user",
      content: `Please note that the box with the number ${index} is in the attic of the old house.`,
    },
    {
      role: "assistant",
      content: `I have noted that the box with the number ${index} is in the attic of the house.`,
    },
  ]).flat();

  for (const api of Object.keys(MODEL_APIS))
    test(`${api}: the server's rejection ends in a compaction and an answer`, async (t) => {
      // The config overstates the window, so only the server's error can start the compaction.
      const { gateway, modelProxy } = await startRealModelGateway(t, llamaServer, {
        api,
        contextWindow: 100_000,
      });
      const openai = new OpenAI({ baseURL: `http://127.0.0.1:${gateway.port}/v1`, apiKey: gateway.token });
      const completion = await openai.chat.completions.create(
        { model: "holdfast", messages: [...history, { role: "user", content: "Where are the boxes?" }] },
        { headers: { "x-holdfast-session-key": "main" }, maxRetries: 0 },
      );

      const [rejected, lastExchange] = [modelProxy.exchanges[0], modelProxy.exchanges.at(-1)];
      assert.equal(rejected.status, 400);
      assert.equal(JSON.parse(rejected.responseText).error.type, "exceed_context_size_error");
      const summaryExchange = modelProxy.exchanges.findLast((exchange) => !exchange.body.tools);
      const summary = getGeneratedText(summaryExchange);
      assert.notEqual(summary.trim(), "");
      assert.ok(containsText(lastExchange, summary), "the summary is missing from the request");
      assertAnswerIsGenerated(completion.choices[0].message.content, lastExchange);
    });
});
