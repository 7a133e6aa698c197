import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launchBrowser, newPage, signIn } from "./support/browser.mjs";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import { echo, hold, startGateway, until } from "./support/gateway.mjs";

const ASK = { tools: { exec: { security: "allowlist", ask: "always" } } };
const FULL = { tools: { exec: { security: "full" } } };
const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

let browser;
before(async () => {
  browser = await launchBrowser();
});
after(() => browser.close());

async function openPage(t, options) {
  const page = await newPage(browser, options);
  t.after(async () => {
    await page.close();
    assert.deepEqual(page.faults, []);
  });
  return page;
}

async function open(t, gateway, pageOptions) {
  const page = await openPage(t, pageOptions);
  const link = await signIn(page, gateway);
  const messages = page.getByRole("region", { name: "Messages" });
  return {
    page,
    link,
    messages,
    said: (name) => messages.getByRole("article", { name }),
    see: (text, scope = messages) => scope.getByText(text).first().waitFor(),
    press: (name, scope = page) => scope.getByRole("button", { name, exact: true }).click(),
    go: (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click(),
    async send(text) {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await page.keyboard.press("Enter");
    },
  };
}

test("an answer cut off by kill -9 arrives once, with no reload, and the Recovery view says why", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { page, messages, said, see, send, go, press } = await open(t, gateway);
  await page.evaluate(() => Object.assign(window, { sameLoad: true }));
  await send("tell me a story");
  (await gateway.model.next()).stream("Once upon a **first draft**");
  await messages.locator("strong", { hasText: "first draft" }).waitFor();

  await gateway.kill();
  await see("Reconnecting to the gateway", page);
  await gateway.start();
  await see("back after a crash", page);
  const resumed = await gateway.model.next();
  resumed.stream("Once upon");
  resumed.say(" a time.");
  await see("Once upon a time.");
  await messages.getByText("Working").waitFor({ state: "detached" });
  assert.deepEqual(await said("Agent").allInnerTexts(), ["Once upon a time."]);
  assert.equal(await said("You").count(), 1);
  assert.equal(await page.evaluate(() => window.sameLoad), true);

  await go("Recovery");
  const boot = page.getByRole("listitem").filter({ hasText: "Boot 2" });
  assert.match(
    await boot.innerText(),
    /after a crash.*answered.*without a shutdown.*Resumed attempt 1 of 3/s,
  );
  await press("What happened?");
  await see("The gateway crashed", page.getByRole("dialog"));
});

test("messages written while the gateway is down outlast a reload, and run once and in order", async (t) => {
  const gateway = await startGateway(t);
  const { page, said, see, send } = await open(t, gateway);
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await gateway.kill();
  await see("Reconnecting to the gateway", page);
  for (const text of ["first", "second"]) {
    await send(text);
    await said("You").filter({ hasText: text }).getByText("Kept here until the gateway is back").waitFor();
  }
  await page.reload();
  await see("second");

  gateway.configure({ messages: { queue: { mode: "followup" } } });
  await gateway.start();
  await see("echo: second");
  assert.deepEqual(await gateway.client.transcript("main"), [
    "user: first",
    "assistant: echo: first",
    "user: second",
    "assistant: echo: second",
  ]);
  assert.equal(gateway.model.calls.length, 2);
});

test("a message whose acknowledgement was lost is retired against its tombstone", async (t) => {
  const gateway = await startGateway(t);
  const { page, said, see, send } = await open(t, gateway);
  await page.evaluate(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (frame) {
      send.call(this, frame);
      if (frame.includes('"chat.send"')) this.onmessage = null;
    };
  });
  await send("only once");
  await until(async () => (await gateway.client.history("main")).length === 2);
  await gateway.crash();
  await page.reload();
  await see("echo: only once");
  // Letters go out in order, so the first has been sent again before this one is answered.
  await send("next");
  await see("echo: next");
  assert.deepEqual(
    gateway.model.calls.map((call) => call.prompt),
    ["only once", "next"],
  );
  assert.equal(await said("You").count(), 2);
});

test("a command is approved after a restart, shows its output live, and runs once", async (t) => {
  const command =
    "echo ran >> count; echo early$((6*7)); timeout 60 sh -c 'until [ -e go ]; do sleep 0.05; done'";
  const gateway = await startGateway(t, {
    config: { tools: { exec: { ...ASK.tools.exec, backgroundMs: 120_000 } } },
    script: (call) => (call.results.length > 0 ? call.say("All done.") : call.call("exec", { command })),
  });
  const { page, see, send, press } = await open(t, gateway);
  await send("run it");
  await see("May the agent run this?");
  await gateway.crash();
  await see("back after a crash", page);
  await press("Allow once");
  await see("early42");
  writeFileSync(join(gateway.workspace, "go"), "");
  await see("All done.");
  assert.equal(readFileSync(join(gateway.workspace, "count"), "utf8"), "ran\n");
});

test("HTML in a message, an answer, a tool's output or a session's name stays text", async (t) => {
  const markup = (where) => `<img src=x onerror="window.ran=1"><script>window.ran=1</script><u>${where}</u>`;
  const gateway = await startGateway(t, { config: FULL, script: hold });
  const { page, messages, see, send, go } = await open(t, gateway);
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  writeFileSync(join(gateway.workspace, "page.html"), markup("tool"));
  await gateway.client.request("sessions.patch", { key: "main", label: markup("name") });
  await send(markup("message"));
  (await gateway.model.next()).call("exec", { command: "cat page.html" });
  (await gateway.model.next()).say(
    `${markup("answer")}\n\n[link](javascript:window.ran=1) ![chart](${gateway.model.url}/chart.png)\n\n| n |\n|--:|\n| 1 |`,
  );
  await see(markup("answer"));
  await messages.getByRole("button", { name: "exec" }).click();
  await see(markup("tool"));
  await see(markup("message"));
  await see(markup("name"), page.getByRole("navigation", { name: "Sessions" }));
  await page.getByRole("heading", { name: markup("name") }).waitFor();
  assert.equal(await page.locator("main :is(img, script, u)").count(), 0);
  assert.deepEqual(await messages.getByRole("link").allInnerTexts(), ["Image: chart"]);
  assert.equal(await messages.getByRole("cell").getAttribute("align"), "right");
  assert.deepEqual(requested, []);

  await gateway.client.request("cron.add", {
    name: markup("job"),
    schedule: { kind: "every", everyMs: 3_600_000 },
    sessionTarget: "isolated",
    payload: { kind: "agentTurn", message: "x" },
  });
  await go("Work");
  await see(markup("job"), page);
  assert.deepEqual(page.faults, []);

  // The policy would stop a script that did get into the page.
  await page.evaluate(() =>
    document.body.append(Object.assign(document.createElement("script"), { textContent: "window.ran=1" })),
  );
  assert.equal(await page.evaluate(() => window.ran), undefined);
  await until(() => page.faults.pop());
});

test("a link signs in once, and leaves no secret in the address, the history or the log", async (t) => {
  const gateway = await startGateway(t);
  const { page, link, see, press } = await open(t, gateway);
  const code = new URL(link).hash.replace("#code=", "");
  const { entries } = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
  assert.ok(!link.includes(gateway.token));
  for (const text of [...entries.map((entry) => entry.url), gateway.log])
    assert.ok(!text.includes(code) && !text.includes(gateway.token), text);

  await press("Sign out");
  await press("Sign out", page.getByRole("dialog"));
  await page.goto(link);
  await see("That link has expired, or has been used", page);
  for (const [token, expected] of [
    ["not the token", "token mismatch"],
    [gateway.token, "Say something"],
  ]) {
    await page.getByLabel("token").fill(token);
    await press("Sign in");
    await see(expected, page);
  }
});

test("the page is served with its content policy, and may not be sniffed", async (t) => {
  const { headers } = await (await startGateway(t)).fetch("/");
  assert.match(headers.get("content-security-policy"), /default-src/);
  assert.equal(headers.get("x-content-type-options"), "nosniff");
});

test("the gateway prints a link to a terminal, and the page can be switched off", async (t) => {
  const gateway = await startGateway(t, { config: { gateway: { controlUi: { enabled: false } } } });
  assert.equal((await gateway.fetch("/")).status, 404);
  assert.match((await gateway.cli(["dashboard"])).stderr, /controlUi\.enabled/);
  await gateway.stop();

  gateway.configure({ gateway: { controlUi: null } });
  const terminal = spawn("script", ["-qec", 'exec "$HOLDFAST" gateway run', "/dev/null"], {
    env: { ...gateway.env, HOLDFAST: gateway.binary },
  });
  t.after(() => terminal.kill());
  let shown = "";
  terminal.stdout.on("data", (text) => {
    shown += text;
  });
  const [, code] = await until(() => /#code=(\w+)\s/.exec(shown));
  const response = await gateway.fetch("/sign-in", {
    method: "POST",
    body: code,
    headers: { authorization: "" },
  });
  assert.deepEqual(await response.json(), { token: gateway.token });
  assert.ok(!(await gateway.cli(["logs"])).stdout.includes(code));
  terminal.stdin.write("\x03");
  await once(terminal, "exit");
});

test("a resend notice is there after a reload, and one click resends the text with its file", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const { page, said, see, send, press } = await open(t, gateway);
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: PIXEL });
  await send("what is this?");
  for (let attempt = 0; attempt <= 3; attempt++) {
    await gateway.model.next();
    await gateway.crash();
  }
  await see("Please resend your request.");
  await page.reload();
  await said("You").getByRole("img", { name: "dot.png" }).waitFor();
  await press("Resend");
  const again = await gateway.model.next();
  assert.match(again.prompt, /what is this\?/);
  assert.ok(
    JSON.stringify(again.messages.findLast(({ role }) => role === "user")).includes(PIXEL.toString("base64")),
  );
  await press("Stop");
  await until(() => again.abandoned);
  assert.equal(await said("Notice").count(), 1);
});

test("on a phone: sessions, earlier messages, and a drain with what it waits for", async (t) => {
  const gateway = await startGateway(t);
  for (let index = 0; index < 40; index++) await gateway.client.turn("long", `message ${index}.`);
  const { page, said, see, send, press, go } = await open(t, gateway, {
    viewport: { width: 360, height: 700 },
  });
  await press("Sessions");
  await page.getByRole("link", { name: "long" }).click();
  await press("Show earlier messages");
  await see("echo: message 0.");
  assert.equal(await said("You").count(), 40);

  gateway.model.script = hold;
  await send("slow");
  // A drain soon gives up on a model that has sent nothing.
  (await until(() => gateway.model.calls[40])).stream("Thinking");
  for (const view of ["Work", "Actors", "Recovery"]) {
    await go(view);
    await see({ Work: "No jobs.", Actors: "a turn waiting for the model", Recovery: "Boot 1" }[view], page);
    assert.ok(
      await page.locator("main .scrolls").evaluate((element) => element.scrollWidth <= element.clientWidth),
    );
  }
  await press("Restart");
  await press("Restart", page.getByRole("dialog"));
  await see("long: a turn waiting for the model", page.getByRole("region", { name: "Drain" }));
  gateway.model.script = echo;
  await press("Stop waiting");
  await see("The gateway has restarted", page);
  await go("Chat");
  await until(async () => (await said("Agent").last().innerText()).match(/^echo: (?!message)/));
});

test("the Work view runs a job, cancels a task, stops a channel and retries a reply", async (t) => {
  const { gateway, provider } = await startChat(t, Webhook, { config: FULL });
  const { page, see, press, go } = await open(t, gateway);
  const group = (name) => page.getByRole("region", { name });
  await gateway.client.request("cron.add", {
    name: "report",
    schedule: { kind: "every", everyMs: 3_600_000 },
    sessionTarget: "isolated",
    payload: { kind: "agentTurn", message: "write the report" },
  });
  await go("Work");
  await press("Run now");
  await see(/^ok$/, group("Schedules"));
  assert.ok(gateway.model.calls[0].mentions("write the report"));

  gateway.model.script = (call) =>
    call.prompt === "start" && call.results.length === 0
      ? call.call("exec", { command: "sleep 100", background: true })
      : call.say("noted");
  await gateway.client.turn("main", "start");
  await press("Cancel", group("Background commands"));
  await see("cancelled", group("Background commands"));

  gateway.model.script = echo;
  provider.onSend = (attempt) => attempt.noSuchChat();
  provider.say("hello");
  await see(/^failed$/, group("Outbox"));
  provider.onSend = (attempt) => attempt.accept();
  await press("Retry", group("Outbox"));
  await until(() => provider.texts().includes("echo: hello"));
  await press("Stop", group("Channels"));
  await see("stopped", group("Channels"));
});
