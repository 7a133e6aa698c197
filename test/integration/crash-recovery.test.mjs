// kill -9 during a turn, with real clients and the real model.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import OpenAI from "openai";
import { textOf, until, withDeadline } from "../e2e/support/gateway.mjs";
import { fileText, gate, open } from "../e2e/support/tools.mjs";
import { startLlamaServer } from "./support/llama-server.mjs";
import { assertAnswerIsGenerated, getGeneratedText, requireExecCall } from "./support/model-apis.mjs";
import { getPeerPath, PEER_TIMEOUT_MS } from "./support/peer-process.mjs";
import { startRealModelGateway } from "./support/real-model-gateway.mjs";

const IDEMPOTENCY_KEY = "request-1";
const REQUEST_OPTIONS = { headers: { "Idempotency-Key": IDEMPOTENCY_KEY, "x-holdfast-session-key": "main" } };

const getBaseUrl = (gateway) => `http://127.0.0.1:${gateway.port}/v1`;
const makeRequest = (content) => ({ model: "holdfast", messages: [{ role: "user", content }] });
const createNodeClient = (gateway) =>
  new OpenAI({ baseURL: getBaseUrl(gateway), apiKey: gateway.token, maxRetries: 20 }).chat.completions;

/** Each sends one message to the session `main`, and resolves to all the text that its user gets. */
const CLIENTS = {
  async "holdfast chat"(gateway, message) {
    const chat = gateway.spawnCli(["chat"]);
    chat.child.stdin.end(`${message}\n`);
    const { status, stdout, stderr } = await chat.done;
    assert.equal(status, 0, stderr);
    return stdout;
  },

  async "OpenAI's Python client"(gateway, message, signal) {
    const { stdout } = await promisify(execFile)(
      getPeerPath("openai-python/bin/python"),
      [join(import.meta.dirname, "support/openai_client.py"), IDEMPOTENCY_KEY, message],
      { env: { OPENAI_BASE_URL: getBaseUrl(gateway), OPENAI_API_KEY: gateway.token }, signal },
    );
    return stdout;
  },

  async "OpenAI's Node.js client"(gateway, message, signal) {
    const completion = await createNodeClient(gateway).create(makeRequest(message), {
      ...REQUEST_OPTIONS,
      signal,
    });
    return completion.choices[0].message.content;
  },

  async "OpenAI's Node.js client, streaming"(gateway, message, signal) {
    const streamAnswer = () =>
      createNodeClient(gateway)
        .stream(makeRequest(message), { ...REQUEST_OPTIONS, signal })
        .finalContent();
    // The library does not retry a stream that has begun, so its caller does.
    await assert.rejects(streamAnswer());
    return streamAnswer();
  },
};

let llamaServer;
before(async () => {
  llamaServer = await startLlamaServer();
});
after(() => llamaServer?.stop());

/** Starts the client, and returns a function that waits for its answer. */
function startClient(t, sendMessage, gateway, message) {
  const pendingAnswer = sendMessage(gateway, message, t.signal);
  pendingAnswer.catch(() => {});
  return () => withDeadline(pendingAnswer, "the client's answer", PEER_TIMEOUT_MS);
}

async function assertOneStoredAnswer(gateway, message, exchange) {
  const history = await gateway.client.history("main");
  const getTexts = (role) =>
    history
      .filter((entry) => entry.role === role)
      .map((entry) => textOf(entry).trim())
      .filter(Boolean);
  assert.deepEqual(getTexts("user"), [message]);
  assert.equal(getTexts("assistant").length, 1);
  assertAnswerIsGenerated(getTexts("assistant")[0], exchange);
}

for (const [clientName, sendMessage] of Object.entries(CLIENTS)) {
  test(`${clientName}: kill -9 in mid-answer ends in one answer`, async (t) => {
    const { gateway, modelProxy } = await startRealModelGateway(t, llamaServer);
    const message = "What is the capital of France?";
    modelProxy.stallNextResponseWhen = (exchange) => getGeneratedText(exchange).length > 10;
    const waitForAnswer = startClient(t, sendMessage, gateway, message);
    await until(
      () => gateway.client.events("chat", ({ state }) => state === "delta")[0],
      "a delta",
      PEER_TIMEOUT_MS,
    );
    await gateway.crash();

    const answer = await waitForAnswer();
    assert.equal(modelProxy.exchanges.length, 2);
    assert.equal(modelProxy.exchanges[0].completed, false);
    assertAnswerIsGenerated(answer, modelProxy.exchanges[1]);
    await assertOneStoredAnswer(gateway, message, modelProxy.exchanges[1]);
  });

  test(`${clientName}: kill -9 in mid-command ends in one answer, and the command runs once`, async (t) => {
    const { gateway, modelProxy } = await startRealModelGateway(t, llamaServer);
    const message = "Add the numbers.";
    writeFileSync(join(gateway.workspace, "add.sh"), `echo started >> runs; ${gate()}; expr 111111 + 222222`);
    modelProxy.rewriteNextRequest = (body) => requireExecCall("openai-completions", body, "sh add.sh");
    const waitForAnswer = startClient(t, sendMessage, gateway, message);
    await until(() => fileText(gateway, "runs"), "the command to start", PEER_TIMEOUT_MS);
    await gateway.crash();
    open(gateway);

    const answer = await waitForAnswer();
    assert.equal(fileText(gateway, "runs"), "started\n");
    assert.equal(modelProxy.exchanges.length, 2);
    const toolResults = modelProxy.exchanges[1].body.messages.filter(({ role }) => role === "tool");
    assert.equal(toolResults.length, 1);
    assert.match(textOf(toolResults[0]), /333333/);
    assertAnswerIsGenerated(answer, modelProxy.exchanges[1]);
    await assertOneStoredAnswer(gateway, message, modelProxy.exchanges[1]);
  });
}
