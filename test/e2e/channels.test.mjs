// Commands, approvals and operation in chat, and what is particular to each provider.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { describe, test } from "node:test";
import TelegramServer from "telegram-test-api";
import { createChat, Discord, Slack, startChat, Telegram, Webhook } from "./support/chat/chat.mjs";
import { echo, freePort, hold, startGateway, times, until } from "./support/gateway.mjs";

describe("in a chat", { concurrency: 2 }, () => {
  test("/stop, /last and /new work, and only the owner may restart", async (t) => {
    const { provider, model, ask, ids } = await startChat(t, Webhook);
    await ask("remember this");
    model.script = hold;
    provider.say("slow");
    const slow = await until(() => model.calls[1]);
    await ask("/stop", {}, "Stopped.");
    await until(() => slow.abandoned);
    provider.say("/last");
    await until(() => provider.texts().filter((text) => text === "echo: remember this").length === 2);
    await ask("/new", {}, "new conversation");
    model.script = echo;
    await ask("fresh");
    assert.deepEqual(model.calls.at(-1).texts("user"), ["fresh"]);
    await ask("/restart", { sender: ids.guest }, "Only the owner");
  });

  test("the owner approves another member's command in the group, after a crash", async (t) => {
    const chat = await startChat(t, Telegram, {
      config: { tools: { exec: { security: "allowlist", ask: "always" } } },
      script: (call) =>
        call.results.length > 0
          ? call.say(`got ${call.results[0]}`)
          : call.call("exec", { command: "echo $((6*7))" }),
    });
    const owner = { group: chat.ids.group, mention: true };
    const guest = { ...owner, sender: chat.ids.guest };
    const prompt = await chat.ask("run it", guest, "approval");
    const [command] = /\/approve \d+ allow-once/.exec(prompt.text);
    await chat.ask(command, guest, "Only the owner");
    await chat.crash();
    assert.match((await chat.ask(command, owner, "got")).text, /42/);
  });

  test("a background command's end is announced in the thread that started it", async (t) => {
    const { ids, ask } = await startChat(t, Discord, {
      config: { tools: { exec: { security: "full", ask: "off" } } },
      script: (call) => {
        if (call.mentions(") ended")) call.say("it has finished");
        else if (call.results.length > 0) call.say("started");
        else call.call("exec", { command: "sleep 0.2", background: true });
      },
    });
    const post = await ask("go", { group: ids.group, thread: ids.thread, mention: true }, "it has finished");
    assert.equal(post.thread, ids.thread);
  });

  test("a scheduled job's answer is announced in its topic", async (t) => {
    const { gateway, provider, ids } = await startChat(t, Telegram);
    const { id } = await gateway.client.request("cron.add", {
      name: "report",
      schedule: { kind: "every", everyMs: 3_600_000 },
      sessionTarget: "isolated",
      payload: { kind: "agentTurn", message: "the report" },
      delivery: { mode: "announce", channel: "telegram", to: `${ids.group}:topic:${ids.thread}` },
    });
    await gateway.client.request("cron.run", { id, mode: "force" });
    const { chat, thread } = await provider.post("the report");
    assert.deepEqual([chat, thread], [ids.group, ids.thread]);
  });

  test("a job that names no chat answers in the owner's direct chat, whoever wrote last", async (t) => {
    const { gateway, provider, ids, ask, home, crash } = await startChat(t, Telegram);
    await ask("in private");
    await ask("in the group", { group: ids.group, mention: true });
    await ask("as a guest", { sender: ids.guest });
    await crash();
    for (const session of ["isolated", "main"]) {
      const text = `the ${session} report`;
      const payload = session === "main" ? "--system-event" : "--message";
      const { id } = await gateway.cliJson(["cron", "add", "--every", "1h", payload, text]);
      await gateway.client.request("cron.run", { id, mode: "force" });
      assert.equal((await provider.post(text)).chat, home);
    }
  });

  test("a group shares one transcript only if the config says so, and then names its speakers", async (t) => {
    const { provider, model, ids } = await startChat(t, Webhook, {
      config: { session: { groupScope: "per-group" } },
    });
    for (const sender of [ids.owner, ids.guest])
      provider.say("hi", { group: ids.group, mention: true, sender });
    const [first, second] = (await until(() => model.calls[1])).texts("user");
    assert.match(first, /id ada.*hi/);
    assert.match(second, /id bob.*hi/);
  });

  test("the first person to be paired is the owner, and a pairing can be revoked", async (t) => {
    const { gateway, provider, ids, ask } = await startChat(t, Webhook, {
      channel: { allowFrom: [] },
      config: { commands: {} },
    });
    for (const sender of [ids.owner, ids.guest]) provider.say("hi", { sender });
    await until(() => provider.posts.length === 2);
    const { requests } = await gateway.cliJson(["pairing", "list"]);
    assert.match((await gateway.cli(["pairing", "approve", "WRONG"])).stderr, /no request has that code/);
    assert.match((await gateway.cli(["pairing", "approve", requests[0].code])).stdout, /as the owner/);
    await gateway.cliJson(["pairing", "approve", "webhook", requests[1].code.toLowerCase(), "--notify"]);
    await provider.post("You are paired");
    await ask("/model", { sender: requests[1].sender }, "Only the owner");
    await ask("as the owner", { sender: requests[0].sender });
    await gateway.cliJson(["pairing", "revoke", "webhook", requests[0].sender]);
    const refused = await provider.request("again", { sender: requests[0].sender, text: "hi" });
    assert.deepEqual(await refused.json(), { status: "ignored" });

    // With no owner's chat left, a job's answer stays in the main session.
    const { id } = await gateway.cliJson(["cron", "add", "--every", "1h", "--message", "the private report"]);
    await gateway.client.request("cron.run", { id, mode: "force" });
    await until(async () => (await gateway.client.transcript("main")).join().includes("the private report"));
    assert.doesNotMatch(JSON.stringify(provider.posts), /the private report/);
  });

  test("the breaker holds a channel until it is started by hand, and a stopped one keeps its replies", async (t) => {
    const chat = await startChat(t, Telegram, { script: hold });
    const { gateway, provider, model } = chat;
    for (let crash = 0; crash < 3; crash++) await gateway.crash();
    provider.say("waiting");
    assert.match((await gateway.cli(["channels", "status"])).stdout, /telegram +held +never.*breaker/);
    await gateway.cliJson(["channels", "start", "telegram"]);
    const call = await model.next();
    await gateway.cliJson(["channels", "stop", "telegram"]);
    echo(call);
    await until(async () => /queued +telegram/.test((await gateway.cli(["outbox", "list"])).stdout));
    assert.deepEqual(provider.attempts, []);
    await gateway.cliJson(["channels", "start", "telegram"]);
    await provider.post("echo: waiting");
    assert.match((await gateway.cli(["channels", "start", "irc"])).stderr, /no channel "irc"/);
  });
});

describe("providers", { concurrency: 4 }, () => {
  test("Telegram works against the independent telegram-test-api", async (t) => {
    const server = new TelegramServer({ port: await freePort(), host: "127.0.0.1" });
    await server.start();
    t.after(() => server.stop());
    const botToken = "1:token";
    const telegram = { botToken, apiRoot: server.config.apiURL, allowFrom: [1] };
    await startGateway(t, { config: { channels: { telegram } } });
    const person = server.getClient(botToken, { timeout: 60_000, interval: 20 });
    await person.sendMessage(person.makeMessage("**hello**"));
    assert.equal((await person.getUpdates()).result[0].message.text, "echo: <b>hello</b>");
    await person.sendCommand(person.makeCommand("/new"));
    assert.match((await person.getUpdates()).result[0].message.text, /new conversation/);
  });

  test("Telegram backs off from endless 409s, and is degraded until a poll succeeds", async (t) => {
    const chat = await createChat(t, Telegram);
    const { provider } = chat;
    provider.conflict = true;
    await chat.boot();
    await until(() => provider.polls.length >= 3);
    const [first, second, third] = provider.polls;
    assert.ok(second - first >= 450 && third - second >= 950);
    const status = await chat.status();
    assert.deepEqual([status.state, status.lastPollAt], ["degraded", undefined]);
    assert.match(status.lastError, /409/);
    provider.conflict = false;
    await chat.reaches("connected");
    assert.ok((await chat.status()).lastPollAt > 0);
  });

  test("Telegram loses nothing when its update ids start anew, or one update is nonsense", async (t) => {
    const { provider, ask } = await startChat(t, Telegram);
    provider.push({ update_id: provider.nextId(), message: { text: "from nobody", chat: 7 } });
    provider.push({ update_id: provider.nextId(), poll: {} });
    await ask("before");
    await until(() => provider.isPolled);
    provider.restartIds();
    await ask("after");
  });

  test("a wrong token shows in the status and never in the log", async (t) => {
    const chat = await createChat(t, Telegram);
    const tokenFile = join(chat.gateway.dir, "token");
    writeFileSync(tokenFile, "\ufeff4242:wrong-and-secret\r\n");
    chat.gateway.configure({ channels: { telegram: { tokenFile }, slack: {} } });
    await chat.boot();
    await chat.reaches("down");
    const { channels } = await chat.gateway.cliJson(["channels", "status"]);
    assert.match(channels.telegram.lastError, /404/);
    assert.match(channels.slack.lastError, /channels.slack.botToken is not set/);
    assert.doesNotMatch(chat.gateway.log, /wrong-and-secret/);
  });

  test("Discord resumes after a crash, and reads the history when its session is gone", async (t) => {
    const chat = await startChat(t, Discord);
    const { provider, ids } = chat;
    await chat.ask("first");
    await chat.crash();
    await chat.ask("second");
    assert.deepEqual([provider.identifies.length, provider.resumes], [1, 1]);
    await chat.gateway.kill();
    provider.session = undefined;
    provider.say("missed");
    for (const text of times(120, String)) provider.say(text, { group: ids.group });
    provider.say("missed in the group", { group: ids.group, mention: true });
    await chat.boot();
    await provider.post("echo: missed in the group");
    await until(() => provider.texts(chat.home).includes("echo: missed"));
    assert.equal(chat.model.calls.length, 4);
    assert.ok(provider.identifies[1] - provider.identifies[0] >= 4000, "the last identify was forgotten");
  });

  test("Discord reconnects when heartbeats go unanswered, and gives up on a lasting close code", async (t) => {
    const chat = await createChat(t, Discord);
    const { provider } = chat;
    Object.assign(provider, { heartbeatMs: 300, answersHeartbeats: false });
    await chat.boot();
    await until(() => provider.resumes > 0);
    Object.assign(provider, { heartbeatMs: 41_250, answersHeartbeats: true });
    const resumes = provider.resumes;
    provider.session.peer.send(JSON.stringify({ op: 7 }));
    await until(() => provider.resumes > resumes);
    provider.session.peer.close(4014);
    await until(async () => /Message Content intent/.test((await chat.status()).lastError));
  });

  test("Discord does not spend the day's last sessions", async (t) => {
    const chat = await createChat(t, Discord);
    chat.provider.sessionsLeft = 3;
    await chat.boot();
    await until(async () => /budget/.test((await chat.status()).lastError));
    assert.deepEqual(chat.provider.identifies, []);
  });

  test("Slack acknowledges only what is committed, and catches up on a thread", async (t) => {
    const chat = await startChat(t, Slack, { script: hold });
    const { provider, gateway, model, ids } = chat;
    const thread = { group: ids.group, thread: ids.thread, mention: true };
    provider.onAcknowledged = () => gateway.child.kill("SIGKILL");
    provider.say("first", thread);
    await gateway.exited;
    provider.onAcknowledged = () => {};
    provider.say("second", thread);
    model.script = echo;
    await chat.boot();
    await provider.post("echo: second");
    assert.equal(model.calls.at(-1).texts("user")[0], "first");
    provider.askForNewConnection();
    await chat.ask("third", thread);
    assert.equal(provider.connections, 3);
  });

  test("Slack's oldest missed message is answered, however many pages came after it", async (t) => {
    const chat = await startChat(t, Slack);
    const { provider, gateway, ids } = chat;
    await chat.ask("before", { group: ids.group, mention: true });
    await gateway.kill();
    provider.say("oldest", { group: ids.group, mention: true });
    for (let index = 0; index < 150; index++) provider.say(`chatter ${index}`, { group: ids.group });
    await chat.boot();
    await provider.post("echo: oldest");
  });

  test("Slack keeps a reply through a workspace's migration, and sends no notice to a read-only channel", async (t) => {
    const { provider, ask, drained } = await startChat(t, Slack);
    const refuse = (attempt, error) => {
      provider.wire.rejected = [200, { ok: false, error }];
      attempt.reject();
    };
    const passing = ["org_login_required", "accesslimited"];
    provider.onSend = (attempt) => (passing.length > 0 ? refuse(attempt, passing.shift()) : attempt.accept());
    await ask("first");
    provider.onSend = (attempt) => refuse(attempt, "restricted_action_read_only_channel");
    provider.say("second");
    await until(() => provider.attempts.length === 4);
    assert.equal((await drained()).length, 1);
    assert.deepEqual([provider.texts(), provider.attempts.length], [["echo: first"], 4]);
  });

  test("Slack's token goes to no other host with a file", async (t) => {
    const elsewhere = await new Webhook().start();
    t.after(() => elsewhere.goDown());
    const { ask } = await startChat(t, Slack);
    await ask("file", { file: "a.txt", fileUrl: `${elsewhere.url}/a.txt` }, "not stored at Slack");
    assert.deepEqual(elsewhere.violations, []);
  });

  test("a socket over TLS is used only if its certificate is trusted and has the host's name", async (t) => {
    const chat = await createChat(t, Slack);
    const { provider, gateway } = chat;
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(gateway.dir, name));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -addext";
    execFileSync(
      "openssl",
      [...request.split(" "), "subjectAltName=DNS:localhost", "-keyout", key, "-out", cert],
      {
        stdio: "ignore",
      },
    );
    const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) });
    server.on("upgrade", (...upgrade) => provider.server.emit("upgrade", ...upgrade));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const bootWith = async (host, env) => {
      provider.socketUrl = `wss://${host}:${server.address().port}/link`;
      if (gateway.running) await gateway.stop();
      Object.assign(gateway.env, env);
      await chat.boot();
    };
    const isRefused = async () => /certificate verify failed/.test((await chat.status()).lastError);
    await bootWith("localhost", {});
    await until(isRefused);
    await bootWith("127.0.0.1", { SSL_CERT_FILE: cert });
    await until(isRefused);
    await bootWith("localhost", {});
    await chat.reaches("connected");
    await chat.ask("over TLS");
  });

  test("the webhook takes only what is signed, fresh and well formed", async (t) => {
    const { provider, model, gateway } = await startChat(t, Webhook);
    const message = { sender: "ada", text: "hi" };
    const outcome = async (...request) => {
      const response = await provider.request(...request);
      const body = await response.json();
      return `${response.status} ${body.status ?? body.error.message}`;
    };
    assert.equal((await gateway.fetch("/channels/webhook", { method: "POST", body: "{}" })).status, 401);
    assert.match(await outcome("a", message, { secret: "another" }), /^401 webhook-signature/);
    assert.match(await outcome("a", message, { time: 1_000_000 }), /^401 webhook-timestamp/);
    assert.match(await outcome("a", "{"), /^400 /);
    assert.match(await outcome("a", { text: "hi" }), /^400 sender/);
    assert.match(await outcome("a", { sender: "ada", text: 7 }), /^400 text must be/);
    assert.match(await outcome("a", { sender: "ada" }), /^400 a message needs/);
    assert.match(await outcome("a", { ...message, files: [{ data: "?" }] }), /^400 a file's data/);
    assert.equal(await outcome("a", message), "202 accepted");
    assert.equal(await outcome("a", message), "200 duplicate");
    await provider.post("echo: hi");
    assert.equal(model.calls.length, 1);
  });
});
