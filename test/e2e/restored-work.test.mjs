// After a restore, nothing that the world may have seen happens again.
import assert from "node:assert/strict";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Discord, NOTICE, Slack, startChat, Telegram, Webhook } from "./support/chat/chat.mjs";
import { startGateway, until } from "./support/gateway.mjs";
import { databaseOf, sql } from "./support/state.mjs";
import {
  endOfTask,
  fileText,
  gate,
  obey,
  open,
  order,
  timesTold,
  UNRESTRICTED,
  use,
} from "./support/tools.mjs";

const bootOf = async (gateway) => BigInt((await gateway.client.request("recovery.report")).boots[0].boot.id);

test("work that went on after the backup gets a notice and does not run again, even from a copy put back by hand", async (t) => {
  const gateway = await startGateway(t, { config: UNRESTRICTED, script: obey });
  const marking = (mark) => ({ command: `${gate()}; echo ${mark} >> marks` });
  const task = /task (\d+)/.exec(
    await use(gateway, "exec", { ...marking("task"), background: true }, "worker"),
  )[1];
  const runs = [];
  for (const mark of ["running", "queued"])
    runs.push((await gateway.client.send("main", order(["exec", marking(mark)]))).runId);
  const { path } = await gateway.cliJson(["backup"]);
  open(gateway);
  await gateway.client.wait(runs[1]);
  await timesTold(gateway, task, "worker");
  const [marks, calls] = [fileText(gateway, "marks"), gateway.model.calls.length];

  const byHand = () => {
    for (const suffix of ["-wal", "-shm"]) rmSync(databaseOf(gateway) + suffix, { force: true });
    copyFileSync(join(path, "holdfast.db"), databaseOf(gateway));
  };
  for (const putBack of [byHand, () => gateway.cliJson(["restore", path])]) {
    await gateway.crash();
    const lostBoot = await bootOf(gateway);
    await gateway.kill();
    await putBack();
    await gateway.start();
    assert.ok((await bootOf(gateway)) > lostBoot);
    await gateway.crash();
    for (const run of runs)
      assert.match((await gateway.client.wait(run)).text, /backup.*Please resend your request\.$/);
    await endOfTask(gateway, task);
    assert.equal(sql(databaseOf(gateway), "SELECT status FROM tasks", "-readonly"), "lost");
    await until(async () => NOTICE.test((await gateway.client.transcript("worker")).at(-1)));
    assert.deepEqual([fileText(gateway, "marks"), gateway.model.calls.length], [marks, calls]);
  }
  assert.match(await use(gateway, "exec", { command: "echo new" }, "worker"), /^new/);
  assert.match((await gateway.cli(["trace", runs[1]])).stdout, /failed closed.*backup/);
  // A restore's serials are too large for JavaScript's numbers.
  const [{ turn, events }] = (await gateway.client.request("recovery.trace", { id: "worker", limit: 1 }))
    .stories;
  assert.deepEqual(new Set(events.map(({ subject }) => subject)), new Set([turn.id]));
  assert.equal(new Set(events.map(({ id }) => id)).size, events.length);
});

test("a reply that was unsent in the backup is sent again only if the operator retries it", async (t) => {
  const chat = await startChat(t, Webhook);
  const { gateway, provider } = chat;
  provider.onSend = () => {};
  provider.say("hello");
  const attempt = await until(() => provider.attempts[0]);
  const { path } = await gateway.cliJson(["backup"]);
  provider.onSend = (next) => next.accept();
  attempt.accept();
  await gateway.stop();

  await gateway.cliJson(["restore", path]);
  await chat.boot();
  await provider.post("restored from a backup");
  const [held] = await chat.drained();
  assert.equal(provider.attempts.length, 2);
  await gateway.cliJson(["outbox", "retry", held.id]);
  await until(() => provider.attempts[2]?.text === "echo: hello");
});

for (const Kind of [Telegram, Discord, Slack]) {
  test(`${Kind.name}: messages from before the restore are set aside under one notice`, async (t) => {
    const chat = await startChat(t, Kind);
    const { gateway, provider, model } = chat;
    await chat.ask("in the backup");
    const { path } = await gateway.cliJson(["backup"]);
    for (const text of ["one", "two"]) await chat.ask(text);
    await gateway.stop();
    // Telegram dates a message by the second.
    const second = Math.floor(Date.now() / 1000);
    await until(() => Math.floor(Date.now() / 1000) > second);

    await gateway.cliJson(["restore", path]);
    await chat.boot();
    await chat.reaches("connected");
    provider.redeliver();
    await provider.post("restored from a backup");
    await chat.ask("new");
    assert.deepEqual(
      model.calls.map(({ prompt }) => prompt),
      ["in the backup", "one", "two", "new"],
    );
    assert.equal(provider.texts().filter((text) => NOTICE.test(text)).length, 1);
  });
}
