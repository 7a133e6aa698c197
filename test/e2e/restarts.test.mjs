import assert from "node:assert/strict";
import {
  constants,
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import {
  BINARY,
  Client,
  createGateway,
  freePort,
  hold,
  startGateway,
  times,
  until,
} from "./support/gateway.mjs";

const status = (gateway) => gateway.client.request("status");
const otherModel = {
  agents: { defaults: { model: { primary: "mock/other" } } },
  models: { providers: { mock: { models: [{ id: "other" }] } } },
};

/** Makes the call once, and then says what came of it. */
const callOnce = (name, args) => (call) => {
  if (call.mentions("The gateway has restarted")) return call.say("continued");
  return call.results.length > 0 ? call.say(call.results[0]) : call.call(name, args);
};

const continuation = (gateway) =>
  until(async () => (await gateway.client.transcript("main")).includes("assistant: continued"));

test("twenty restarts under load refuse no connection and lose no accepted turn", async (t) => {
  const gateway = await startGateway(t);
  const { pid } = gateway.child;
  let restarting = true;
  const chatter = async (session) => {
    const sent = [];
    let client;
    while (restarting) {
      const text = `${session}-${sent.length}`;
      try {
        if (client?.closed) client = undefined;
        client ??= await Client.connect(gateway.url, gateway.token);
        await client.send(session, text, { idempotencyKey: text });
        await client.wait(text);
        sent.push(text);
      } catch (error) {
        assert(error.retryable || error.message === "connection closed", error.message);
        await until(() => !client || client.closed);
      }
    }
    client?.close();
    return sent;
  };
  const load = Promise.all(times(3, (index) => chatter(`s${index}`)));
  try {
    for (let round = 0; round < 20; round++) {
      const calls = gateway.model.calls.length;
      await until(() => gateway.model.calls.length > calls);
      await gateway.restart({ skipDeferral: round % 2 === 1 });
    }
  } finally {
    restarting = false;
  }
  for (const [index, sent] of (await load).entries()) {
    const messages = await gateway.client.history(`s${index}`, { limit: 10_000 });
    const expected = sent.flatMap((text) => [`user ${text}`, `assistant ${text}`]);
    assert.deepEqual(
      messages.map(({ role, runId }) => `${role} ${runId}`).slice(0, expected.length),
      expected,
    );
    assert(messages.every((message) => message.source !== "notice"));
  }
  const after = await status(gateway);
  assert.deepEqual([after.pid, after.boot.id, after.boot.unclean], [pid, "21", false]);
});

test("the restart command shows what it waits for, and --wait bounds that", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  await gateway.client.send("busy", "first");
  const call = await gateway.model.next();
  const restart = gateway.spawnCli(["gateway", "restart"]);
  await until(() => restart.stdout.includes("agent:main:busy"));
  call.say("done");
  assert.match((await restart.done).stdout, /Restarted: .*boot 2/);
  await gateway.restarted();

  const { runId } = await gateway.client.send("busy", "second");
  await gateway.model.next();
  assert.equal((await gateway.cliJson(["gateway", "restart", "--wait", "50ms"])).bootId, "3");
  await gateway.restarted();
  (await gateway.model.next()).say("resumed");
  assert.equal((await gateway.client.wait(runId)).text, "resumed");
  assert.equal((await gateway.cli(["gateway", "stop"])).stdout, "Stopped.\n");
  assert.equal(await gateway.exited, 0);
});

test("a config edit applies live, restarts, or is refused while the old config serves", async (t) => {
  const gateway = await startGateway(t);
  gateway.configure(otherModel);
  await until(async () => (await gateway.client.request("models.list")).models[0].id === "other");

  for (const [spoil, reason] of [
    [() => writeFileSync(gateway.configFile, "{ gateway: "), /holdfast\.json:1/],
    [() => writeFileSync(gateway.configFile, ""), /empty/],
  ]) {
    spoil();
    await until(async () => reason.test((await status(gateway)).config.refused));
    assert.match((await gateway.cli(["gateway", "restart"])).stderr, reason);
  }
  await gateway.client.turn("main", "hello");
  assert.equal(gateway.model.calls[0].body.model, "other");
  assert.equal((await status(gateway)).boot.id, "1");

  const port = await freePort();
  gateway.token = "a-new-token-0123456789";
  gateway.configure({ gateway: { port, auth: { token: gateway.token } } });
  gateway.url = `ws://127.0.0.1:${port}`;
  await gateway.restarted();
  assert.equal((await status(gateway)).config.refused, undefined);
});

test("a restart into a config that cannot serve comes back with the earlier one", async (t) => {
  const gateway = await startGateway(t);
  gateway.configure({ gateway: { port: gateway.model.server.address().port } });
  await gateway.restarted();
  assert.match((await status(gateway)).config.refused, /cannot listen/);
  assert.equal((await gateway.client.turn("main", "hello")).text, "echo: hello");
  assert.equal((await status(gateway)).boot.id, "2");
});

test("an edit is seen through a link to the config", async (t) => {
  const gateway = await createGateway(t);
  const target = join(gateway.dir, "dotfiles", "real.json");
  mkdirSync(join(gateway.dir, "dotfiles"));
  renameSync(gateway.configFile, target);
  symlinkSync(target, gateway.configFile);
  await gateway.start();
  gateway.configFile = target;
  gateway.configure(otherModel);
  await until(async () => (await gateway.client.request("models.list")).models[0].id === "other");
});

/** Starts the gateway through a link, which `install` replaces: by default with a copy of the program. */
async function startUpdatable(t, options) {
  const gateway = await createGateway(t, options);
  gateway.binary = join(gateway.dir, "holdfast");
  symlinkSync(BINARY, gateway.binary);
  await gateway.start();
  const install = (make = (file) => copyFileSync(BINARY, file, constants.COPYFILE_FICLONE)) => {
    make(`${gateway.binary}.new`);
    renameSync(`${gateway.binary}.new`, gateway.binary);
  };
  return { gateway, install };
}

test("a replaced binary takes over, unless it fails its check", async (t) => {
  const { gateway, install } = await startUpdatable(t);
  assert.equal((await gateway.client.request("update.run")).status, "up-to-date");

  install((file) =>
    writeFileSync(file, "#!/bin/sh\necho 'libfoo.so is missing' >&2; exit 127\n", { mode: 0o755 }),
  );
  await until(async () => /libfoo\.so is missing/.test((await status(gateway)).update?.refused));
  await assert.rejects(gateway.client.request("gateway.restart.request"), /failed its check/);

  rmSync(gateway.binary);
  await gateway.restart();
  assert.equal(statSync(`/proc/${gateway.child.pid}/exe`).ino, statSync(BINARY).ino);

  install();
  await gateway.restarted();
  assert.equal(statSync(`/proc/${gateway.child.pid}/exe`).ino, statSync(gateway.binary).ino);
  assert.equal((await gateway.client.turn("main", "hello")).text, "echo: hello");
});

test("a config change and an update each wait for the running turn", async (t) => {
  const { gateway, install } = await startUpdatable(t, { script: hold });
  for (const change of [() => gateway.configure({ logging: { level: "debug" } }), install]) {
    const { runId } = await gateway.client.send("main", "hello");
    const call = await gateway.model.next();
    call.stream("in ");
    change();
    await until(async () => (await status(gateway)).phase === "draining");
    call.say("time");
    await gateway.restarted();
    assert.equal((await gateway.client.wait(runId)).text, "in time");
  }
  assert.equal(gateway.model.calls.length, 2);
});

test("an update that the agent asks for is followed by one continuation", async (t) => {
  const { gateway, install } = await startUpdatable(t, {
    script: hold,
    config: { tools: { exec: { security: "full", ask: "off" } } },
  });
  await gateway.client.send("main", "update yourself");
  const call = await gateway.model.next();
  call.stream("Updating.");
  install();
  call.call("gateway", { action: "update.run", note: "check the version" });
  await gateway.restarted();
  const next = await gateway.model.next();
  assert(next.mentions("Your note: check the version"));
  next.say("continued");
  await continuation(gateway);
  assert.equal(statSync(`/proc/${gateway.child.pid}/exe`).ino, statSync(gateway.binary).ino);
  assert.equal(gateway.model.calls.length, 2);
});

for (const [how, name, args] of [
  ["its tool", "gateway", { action: "restart", note: "check the lights" }],
  ["a shell command", "exec", { command: `${BINARY} gateway restart --reason 'check the lights'` }],
]) {
  test(`a turn that asks for a restart with ${how} is not waited for, and continues once`, async (t) => {
    const gateway = await startGateway(t, {
      script: callOnce(name, args),
      config: { tools: { exec: { security: "full", ask: "off", backgroundMs: 60_000 } } },
    });
    await gateway.client.send("main", "please restart");
    await gateway.restarted();
    await continuation(gateway);
    assert(gateway.model.calls[1].mentions("Your note: check the lights"));
    await gateway.crash();
    assert.equal((await gateway.client.request("sessions.describe", { key: "main" })).session.status, "done");
    assert.equal(gateway.model.calls.length, 2);
  });
}

test("the agent's config patch waits for approval, and restarts once", async (t) => {
  const gateway = await startGateway(t, {
    script: callOnce("gateway", { action: "config.patch", patch: { logging: { level: "debug" } } }),
  });
  await gateway.client.send("main", "log more");
  const { id } = await gateway.client.event("exec.approval.requested");
  assert.doesNotMatch(readFileSync(gateway.configFile, "utf8"), /debug/);
  await gateway.client.request("exec.approval.resolve", { id, decision: "allow-once" });
  await gateway.restarted();
  await continuation(gateway);
  assert.match(readFileSync(gateway.configFile, "utf8"), /debug/);
  assert.equal((await status(gateway)).boot.id, "2");
});

test("an agent that keeps restarting is stopped", async (t) => {
  const script = (call) =>
    /too often/.test(call.results[0]) ? call.say("continued") : call.call("gateway", { action: "restart" });
  const gateway = await startGateway(t, { script });
  await gateway.client.send("main", "restart for ever");
  await until(() => gateway.model.calls.length === 7);
  await gateway.restarted();
  await continuation(gateway);
  assert.equal((await status(gateway)).boot.id, "6");
});

test("restarts from background commands count against the same budget", async (t) => {
  const adopted = `until ${BINARY} tasks show $HOLDFAST_CALL_ID; do sleep 0.02; done`;
  const script = (call) => {
    if (call.mentions("used up") || call.results.length > 0) call.say("so be it");
    else call.call("exec", { command: `${adopted}; ${BINARY} gateway restart`, background: true });
  };
  const gateway = await startGateway(t, { config: { tools: { exec: { mode: "full" } } }, script });
  await gateway.client.send("main", "restart for ever");
  await until(() => gateway.model.calls.some((call) => call.mentions("used up")), "the refusal");
  await gateway.restarted();
  assert.equal((await status(gateway)).boot.id, "6");
});

test("a command of someone who is not the owner can neither restart nor stop the gateway", async (t) => {
  const adopted = `until ${BINARY} tasks show $HOLDFAST_CALL_ID; do sleep 0.02; done`;
  const attempts = `${BINARY} gateway restart; ${BINARY} gateway stop`;
  const script = (call) => {
    if (call.prompt.includes(" ended: ")) call.say(call.prompt.split(" ended: ")[1]);
    else if (call.results.length > 0) call.say("started");
    else call.call("exec", { command: `${adopted}; ${attempts}`, background: true });
  };
  const chat = await startChat(t, Webhook, { config: { tools: { exec: { mode: "full" } } }, script });
  const { text } = await chat.ask("try it", { sender: chat.ids.guest }, "only the owner");
  assert.match(text, /turns may restart the gateway.*turns may stop the gateway/s);
  assert.equal((await chat.gateway.fetch("/readyz")).status, 200);
  assert.equal((await status(chat.gateway)).boot.id, "1");
});

test("a command of the owner's may stop the gateway", async (t) => {
  const gateway = await startGateway(t, {
    script: callOnce("exec", { command: `${BINARY} gateway stop` }),
    config: { tools: { exec: { mode: "full" } } },
  });
  await gateway.client.send("main", "please stop");
  assert.equal(await gateway.exited, 0);
});
