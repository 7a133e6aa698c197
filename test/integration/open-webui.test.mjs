// Open WebUI's page in Chromium, through Holdfast, to the real model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, newPage } from "../e2e/support/browser.mjs";
import { textOf, until } from "../e2e/support/gateway.mjs";
import { startLlamaServer } from "./support/llama-server.mjs";
import { assertAnswerIsGenerated, getGeneratedText, requireExecCall } from "./support/model-apis.mjs";
import { ADMIN, startOpenWebUi } from "./support/open-webui.mjs";
import { PEER_TIMEOUT_MS } from "./support/peer-process.mjs";
import { startRealModelGateway } from "./support/real-model-gateway.mjs";
import { RecordingProxy } from "./support/recording-proxy.mjs";

async function openChatPage(t, origin) {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await newPage(browser);
  page.setDefaultTimeout(PEER_TIMEOUT_MS);
  await page.goto(origin);
  await page.getByRole("textbox", { name: "Email" }).fill(ADMIN.email);
  await page.getByRole("textbox", { name: "Password" }).fill(ADMIN.password);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Okay, Let's Go!" }).click();
  await page.getByRole("button", { name: "Selected model: holdfast" }).waitFor();
  return page;
}

async function sendMessage(page, message) {
  await page.locator("#chat-input").fill(message);
  await page.locator("#send-message-button").click();
}

/** Rendering Markdown removes punctuation, so only letters are compared. */
async function waitForLastAnswer(page, markdown) {
  const getLetters = (text) => text.replaceAll(/\P{L}/gu, "");
  const isDisplayed = async () =>
    getLetters(await page.locator(".chat-assistant").last().innerText()).includes(getLetters(markdown));
  await until(isDisplayed, `the page to show: ${markdown}`);
}

test("Open WebUI chats on its default settings", async (t) => {
  const llamaServer = await startLlamaServer();
  t.after(llamaServer.stop);
  const { gateway, modelProxy } = await startRealModelGateway(t, llamaServer, { tools: {} });
  const gatewayProxy = await RecordingProxy.start(t, `http://127.0.0.1:${gateway.port}`);
  const origin = await startOpenWebUi(t, { baseUrl: `${gatewayProxy.origin}/v1`, apiKey: gateway.token });
  const page = await openChatPage(t, origin);

  const getCompletions = () =>
    gatewayProxy.exchanges.filter(({ path, completed }) => path === "/v1/chat/completions" && completed);
  const waitForCompletions = (count) =>
    until(() => getCompletions().length >= count, `${count} completions`, PEER_TIMEOUT_MS);
  const getAgentExchanges = () => modelProxy.exchanges.filter(({ body }) => body.tools);

  await t.test("the answer is the model's, although Open WebUI sends its built-in tools", async () => {
    await sendMessage(page, "What is the capital of France?");
    const chat = await until(
      () => getCompletions().find(({ body }) => body.stream),
      "the answer",
      PEER_TIMEOUT_MS,
    );
    assert.equal(chat.status, 200);
    assert.ok(chat.body.tools.some((tool) => tool.function.name === "get_current_timestamp"));
    assertAnswerIsGenerated(getGeneratedText(chat), getAgentExchanges()[0]);
    await waitForLastAnswer(page, getGeneratedText(getAgentExchanges()[0]));
  });

  await t.test("its requests for a title, tags and follow-ups get no tools and no session", async () => {
    await waitForCompletions(4);
    assert.deepEqual(
      getCompletions().map(({ status }) => status),
      [200, 200, 200, 200],
    );
    const prompts = modelProxy.exchanges
      .filter(({ body }) => !body.tools)
      .map(({ body }) => textOf(body.messages.at(-1)));
    assert.deepEqual(prompts.map((prompt) => /JSON format: \{ "(\w+)"/.exec(prompt)[1]).sort(), [
      "follow_ups",
      "tags",
      "title",
    ]);
    assert.equal(getAgentExchanges().length, 1);
    assert.equal((await gateway.client.request("sessions.list", {})).count, 1);
  });

  await t.test("a second message has the history, and the page shows a pending approval", async () => {
    modelProxy.rewriteNextRequest = (body) =>
      requireExecCall("openai-completions", body, "expr 111111 + 222222");
    await sendMessage(page, "Add the numbers.");
    const notice = await page.getByText(/^holdfast approvals approve \d+$/).innerText();
    assert.equal((await gateway.cli(notice.split(" ").slice(1))).status, 0);
    const answered = await until(
      () => getAgentExchanges()[2]?.completed && getAgentExchanges()[2],
      "the answer",
      PEER_TIMEOUT_MS,
    );
    const messageTexts = answered.body.messages.map(textOf).join("\n");
    assert.match(messageTexts, /capital of France\?.*Add the numbers\..*333333/s);
    await waitForLastAnswer(page, getGeneratedText(answered));
  });

  await t.test(
    "the documented headers give a chat one session, which auxiliary requests stay out of",
    async () => {
      // Three for the first message's tasks, and one for the second's follow-ups.
      await waitForCompletions(6);
      const configUrl = `${origin}/openai/config`;
      const config = await (await page.request.get(configUrl)).json();
      const headers = {
        "x-holdfast-auxiliary": "{{TASK}}",
        "x-holdfast-session-key": "open-webui:{{CHAT_ID}}",
      };
      const update = await page.request.post(`${configUrl}/update`, {
        data: { ...config, OPENAI_API_CONFIGS: { 0: { headers } } },
      });
      assert.equal(update.status(), 200);

      await sendMessage(page, "What is the capital of Italy?");
      await waitForCompletions(8);
      assert.deepEqual(
        getCompletions()
          .slice(6)
          .map((exchange) => [exchange.status, exchange.headers["x-holdfast-auxiliary"]]),
        [
          [200, ""],
          [200, "follow_up_generation"],
        ],
      );
      const chatId = new URL(page.url()).pathname.split("/").at(-1);
      const history = await gateway.client.history(`open-webui:${chatId}`);
      assert.deepEqual(history.filter(({ role }) => role === "user").map(textOf), [
        "What is the capital of France?",
        "Add the numbers.",
        "What is the capital of Italy?",
      ]);
    },
  );
});
