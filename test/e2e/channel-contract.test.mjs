// What every channel must do, against a mock of its provider.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Discord, NOTICE, Slack, startChat, Telegram, Webhook } from "./support/chat/chat.mjs";
import { echo, hold, times, until } from "./support/gateway.mjs";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const FIVE_PARTS = times(5, (index) => `${index + 1}${"x".repeat(300)}`).join("\n\n");
const MARKUP = {
  telegram: "<b>bold</b> &lt;!channel&gt; @everyone a_b",
  discord: "**bold** \\<!channel> @\u200beveryone a\\_b",
  slack: "*bold* &lt;!channel&gt; @everyone a_b",
  webhook: "**bold** <!channel> @everyone a_b",
};

/** Has the sends that `matches` picks meet `fate`, the first `count` times. */
function sabotage(provider, matches, fate, count = 1) {
  const hit = [];
  provider.onSend = (attempt) => {
    if (hit.length === count || !matches(attempt)) return attempt.accept();
    hit.push(attempt);
    return fate(attempt);
  };
  return () => until(() => hit.length === count, "the sabotaged send");
}

function contract(Kind) {
  const start = (t, options) => startChat(t, Kind, options);

  test("answers in its dialect, shows typing, keeps people apart and honours NO_REPLY", async (t) => {
    const { provider, model, ids, home, ask } = await start(t, { script: hold });
    provider.say("1 < 2 & so on");
    const call = await model.next();
    assert.equal(call.prompt, "1 < 2 & so on");
    if (["telegram", "discord"].includes(provider.name)) await until(() => provider.typing.includes(home));
    call.say("**bold** <!channel> @everyone a_b");
    provider.say("quiet");
    (await model.next()).say("NO_REPLY");
    model.script = echo;
    await ask("again");
    assert.deepEqual(provider.texts(home), [MARKUP[provider.name], "echo: again"]);
    assert.equal((await ask("mine", { sender: ids.guest })).chat, provider.directChat(ids.guest));
    assert.deepEqual(model.calls.at(-1).texts("user"), ["mine"]);
  });

  test("splits a long reply within the provider's limits", async (t) => {
    const code = times(500, (index) => `line ${index} <😀>`).join("\n");
    const { provider, ask } = await start(t, {
      script: (call) => call.say(`\`\`\`\n${code}\n\`\`\`\n\nThe end.`),
    });
    await ask("code", {}, "The end.");
    assert.deepEqual(
      provider
        .texts()
        .join("\n")
        .match(/line \d+/g),
      code.match(/line \d+/g),
    );
  });

  test("answers in a listed group only when mentioned, and gives each member a transcript", async (t) => {
    const { provider, model, ids, ask } = await start(t);
    provider.say("unlisted", { group: ids.otherGroup, mention: true });
    provider.say("chatter", { group: ids.group });
    assert.equal((await ask("one", { group: ids.group, mention: true })).chat, ids.group);
    await ask("two", { group: ids.group, mention: true, sender: ids.guest });
    await until(() => provider.unconfirmed === 0);
    assert.deepEqual(
      model.calls.map((call) => call.texts("user")),
      [["one"], ["two"]],
    );
  });

  test("gives a stranger one pairing code and nothing else, until it is approved", async (t) => {
    const chat = await start(t);
    const { provider, gateway, ids } = chat;
    const stranger = { sender: ids.stranger };
    const { text } = await chat.ask("let me in", stranger, "pairing code");
    await chat.crash();
    provider.say("/status", stranger);
    await chat.ask("owner");
    await until(() => provider.unconfirmed === 0);
    const [{ code, sender }] = (await gateway.cliJson(["pairing", "list", provider.name])).requests;
    assert.ok(text.includes(code) && sender === ids.stranger);
    assert.equal((await gateway.cliJson(["pairing", "approve", provider.name, code])).owner, false);
    await chat.crash();
    await chat.ask("hello", stranger);
    assert.deepEqual(provider.texts(provider.directChat(ids.stranger)), [text, "echo: hello"]);
  });

  test("passes an image on, and parks a message that always fails without holding up the next", async (t) => {
    const chat = await start(t);
    const { provider, gateway, model } = chat;
    provider.files.set("dot.png", PNG).set("broken.png", 500);
    provider.say("poison", { file: "broken.png" });
    provider.say("good");
    await chat.ask("look", { file: "dot.png" });
    assert.ok(JSON.stringify(model.calls.at(-1).messages).includes(PNG.toString("base64")));
    await chat.crash();
    await chat.reaches("connected");
    provider.redeliver();
    await chat.ask("last");
    assert.match(provider.texts()[0], /set aside unread/);
    assert.deepEqual(
      provider
        .texts()
        .slice(1)
        .map((text) => text.trim()),
      ["echo: good", "echo: look", "echo: last"],
    );
    const { parked } = await gateway.cliJson(["channels", "status"]);
    assert.deepEqual(
      parked.map(({ text }) => text),
      ["poison"],
    );
  });

  test("retries a refused connection, fails a 400 with its reason, and never doubles after a hang-up", async (t) => {
    const { provider, model, ask, outbox, drained, gateway } = await start(t, { script: hold });
    provider.say("refused");
    const call = await model.next();
    await until(() => provider.isPolled !== false);
    provider.refuseConnections();
    call.say("retried");
    await until(async () => /connect/i.test((await outbox())[0]?.reason));
    await provider.comeUp();
    await provider.post("retried");

    model.script = echo;
    sabotage(
      provider,
      () => true,
      (attempt) => attempt.reject(),
    );
    await ask("rejected", {}, "could not be delivered");
    const hungUp = sabotage(
      provider,
      () => true,
      (attempt) => attempt.take() && attempt.hangUp(),
    );
    provider.say("hang-up");
    await hungUp();
    const [failed, ...inDoubt] = await drained();
    assert.equal(failed.stage, "failed");
    assert.match(failed.reason, /unacceptable/);
    const canLearn = provider.settling !== "none";
    assert.deepEqual(
      inDoubt.map(({ stage }) => stage),
      canLearn ? [] : ["unknown"],
    );
    assert.deepEqual(
      provider.texts().filter((text) => /^(retried|echo)/.test(text)),
      ["retried", "echo: hang-up"],
    );
    assert.equal(provider.texts().filter((text) => NOTICE.test(text)).length, canLearn ? 0 : 1);

    await gateway.cliJson(["outbox", "retry", failed.id]);
    await provider.post("echo: rejected");
    for (const { id } of inDoubt) await gateway.cliJson(["outbox", "drop", id]);
    assert.deepEqual(await drained(), []);
  });

  for (const arrived of [false, true]) {
    test(`killed at part 3 of 5 ${arrived ? "after" : "before"} the provider took it, repeats nothing`, async (t) => {
      const chat = await start(t, {
        channel: { textChunkLimit: 400 },
        script: (call) => call.say(FIVE_PARTS),
      });
      const { provider, model } = chat;
      const reached = sabotage(
        provider,
        ({ text }) => text.startsWith("3"),
        (attempt) => arrived && attempt.take(),
      );
      provider.say("long");
      await reached();
      await chat.crash();
      const ended = await chat.drained();
      const settles = provider.settling === "key" || (provider.settling === "readBack" && arrived);
      const seen = () =>
        provider
          .texts()
          .map((text) => (NOTICE.test(text) ? "!" : text[0]))
          .join("");
      assert.equal(seen(), settles ? "12345" : arrived ? "12345!" : "1245!");
      assert.deepEqual(
        ended.map(({ chunks }) => chunks.join()),
        settles ? [] : ["sent,sent,unknown,sent,sent"],
      );

      // Killed after the sends, it has nothing to add.
      const before = seen();
      await chat.crash();
      await chat.ask("/status", {}, "Session:");
      assert.equal(seen(), `${before}S`);
      assert.equal(model.calls.length, 1);
    });
  }

  test("keeps six replies through ten boots while the provider is down", async (t) => {
    const chat = await start(t, { script: hold });
    const { provider, model, gateway } = chat;
    for (const text of "123456") provider.say(text);
    const first = await model.next();
    await chat.ask("/status", {}, "5 waiting");
    provider.goDown();
    model.script = echo;
    if (provider.name !== "webhook") await chat.reaches("down");
    echo(first);
    await until(async () => (await chat.outbox()).length === 6);
    for (let boot = 0; boot < 10; boot++) {
      await gateway.stop(boot % 3 === 0 ? "SIGTERM" : "SIGKILL");
      await chat.boot();
    }
    await provider.comeUp();
    assert.deepEqual(await chat.drained(), []);
    assert.deepEqual(
      provider.texts().slice(1),
      times(6, (index) => `echo: ${index + 1}`),
    );
  });

  test("lets neither a hundred replies for a dead chat nor a rate limit hold up another chat", async (t) => {
    const { provider, ids, home, ask, gateway, drained } = await start(t);
    const dead = provider.directChat(ids.guest);
    provider.onSend = (attempt) => (attempt.chat === dead ? attempt.limit(3600) : attempt.accept());
    for (let index = 0; index < 100; index++) provider.say(`lost ${index}`, { sender: ids.guest });
    await until(async () => (await gateway.client.request("outbox.list", { limit: 1 })).total === 100);
    await until(() => provider.attempts.length === 1);
    provider.onSend = (attempt) => (attempt.chat === dead ? attempt.noSuchChat() : attempt.accept());
    provider.say("good");
    assert.equal((await provider.post("echo: good")).chat, home);
    const { deliveries } = await gateway.client.request("outbox.list", { stage: "queued" });
    const backlog = deliveries.filter(({ conversation }) => conversation === dead);
    assert.equal(backlog.length, 100);
    for (const { id } of backlog.reverse()) await gateway.client.request("outbox.drop", { id });
    sabotage(
      provider,
      () => true,
      (attempt) => attempt.limit(1),
    );
    await ask("slowly");
    sabotage(
      provider,
      () => true,
      (attempt) => attempt.noSuchChat(),
    );
    provider.say("gone");
    await until(async () => (await drained())[0]?.stage === "failed");
    assert.deepEqual(provider.texts(), ["echo: good", "echo: slowly"]);
  });

  test("killed in the middle of a turn in a thread, answers in that thread", async (t) => {
    const chat = await start(t, { script: hold });
    const { provider, model, ids } = chat;
    provider.say("in a thread", { group: ids.group, thread: ids.thread, mention: true });
    await model.next();
    await chat.crash();
    (await model.next()).say("resumed");
    const { chat: room, thread } = await provider.post("resumed");
    assert.deepEqual([room, thread], [ids.group, ids.thread]);
  });

  test("does nothing when handled messages are served again, a restart command among them", async (t) => {
    const chat = await start(t);
    const { provider, gateway, model } = chat;
    await chat.ask("once");
    provider.say("/restart");
    await gateway.restarted();
    await until(() => provider.posts.length === 3, "the restart's outcome");
    await chat.drained();
    const [posts, calls] = [provider.texts(), model.calls.length];
    provider.redeliver();
    await chat.ask("new");
    assert.deepEqual(provider.texts(), [...posts, "echo: new"]);
    assert.equal(model.calls.length, calls + 1);
    assert.equal(gateway.client.closed, undefined);
  });

  test("handles six messages that came during downtime, in order", async (t) => {
    const chat = await start(t);
    const { provider } = chat;
    await chat.ask("0");
    await chat.gateway.kill();
    for (const text of "123456") provider.say(text);
    await chat.boot();
    await chat.ask("7");
    assert.deepEqual(
      provider.texts(),
      times(8, (index) => `echo: ${index}`),
    );
  });

  test("in a drain, leaves new messages with the provider and lets a send settle", async (t) => {
    const chat = await start(t);
    const { provider, gateway, model } = chat;
    const reached = sabotage(
      provider,
      () => true,
      () => {},
    );
    provider.say("before");
    await reached();
    gateway.child.kill("SIGTERM");
    await until(async () => !(await gateway.fetch("/readyz")).ok);
    provider.say("during");
    provider.attempts[0].accept();
    assert.equal(await gateway.exited, 0);
    assert.equal(model.calls.length, 1);
    await chat.boot();
    await provider.post("echo: during");
    assert.deepEqual(await chat.drained(), []);
    assert.deepEqual(provider.texts(), ["echo: before", "echo: during"]);
  });

  test("killed during the message tool's send, completes the turn or fails closed", async (t) => {
    const chat = await start(t, {
      config: { messages: { visibleReplies: "message_tool" } },
      script: (call) => call.call("message", { action: "send", message: "by the tool" }),
    });
    const { provider, model } = chat;
    const reached = sabotage(
      provider,
      () => true,
      (attempt) => attempt.take(),
    );
    provider.say("hello");
    await reached();
    await chat.crash();
    await chat.drained();
    if (provider.settling === "none") await provider.post("Please resend your request.");
    await chat.ask("/status", {}, "Now: idle");
    assert.equal(provider.texts().length, provider.settling === "none" ? 3 : 2);
    assert.equal(model.calls.length, 1);
  });
}

describe("channels", { concurrency: 4 }, () => {
  for (const Kind of [Telegram, Discord, Slack, Webhook])
    describe(Kind.name, { concurrency: 1 }, () => contract(Kind));
});
