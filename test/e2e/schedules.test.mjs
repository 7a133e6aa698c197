import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeTime, WITH_CLOCK } from "./support/clock.mjs";
import { createGateway, echo, hold, startGateway, until } from "./support/gateway.mjs";

const HOURLY = { kind: "every", everyMs: 3_600_000 };

const addJob = (gateway, schedule, more = {}) =>
  gateway.client.request("cron.add", {
    schedule,
    payload: { kind: "agentTurn", message: "Tea?" },
    delivery: { mode: "none" },
    ...more,
  });

const nextRun = async (gateway, id) =>
  new Date((await gateway.client.request("cron.get", { id })).state.nextRunAtMs).toISOString();

/** Oldest first, once there are at least `count`. */
const records = (gateway, id, count) =>
  until(async () => {
    const { entries } = await gateway.client.request("cron.runs", { id, sortDir: "asc" });
    return entries.length >= count && entries;
  }, `${count} records`);

const story = (entries) =>
  entries.map((entry) => `${new Date(entry.runAtMs).toISOString().slice(5, 16)} ${entry.status}`);

/** A gateway whose wall clock `setClock` steps, also while it runs. Its monotonic clock stays true. */
async function gatewayWithClock(t, start) {
  const gateway = await createGateway(t);
  const setTime = fakeTime(gateway, { FAKETIME_DONT_FAKE_MONOTONIC: "1" });
  gateway.setClock = (time) => {
    const seconds = Math.ceil((Date.parse(time) - Date.now()) / 1000);
    setTime(`${seconds < 0 ? "" : "+"}${seconds}`);
  };
  gateway.restartAt = async (time) => {
    await gateway.kill();
    gateway.setClock(time);
    await gateway.start();
  };
  gateway.setClock(start);
  await gateway.start();
  return gateway;
}

test("the command line adds, lists, edits, runs and removes a job", async (t) => {
  const gateway = await startGateway(t);
  const cron = (...args) => gateway.cliJson(["cron", ...args]);
  const { id } = await cron(
    "add",
    "--name",
    "thé",
    "--cron",
    "0 9 1 1 *",
    "--tz",
    "Asia/Tokyo",
    "--message",
    "/new",
  );
  assert.match(await nextRun(gateway, id), /-01-01T00:00:00/);
  assert.match((await gateway.cli(["cron", "list"])).stdout, /thé +0 9 1 1 \* Asia\/Tokyo/);
  await cron("disable", id);
  assert.deepEqual((await cron("list")).jobs, []);
  const edited = await cron("edit", id, "--message", "/reset");
  assert.deepEqual(
    [edited.enabled, edited.payload.message, edited.schedule.tz],
    [false, "/reset", "Asia/Tokyo"],
  );

  await cron("run", id);
  await records(gateway, id, 1);
  assert.match((await cron("runs", id)).entries[0].summary, /^echo: .*Scheduled job "thé".*\/reset/s);
  await until(async () => (await gateway.client.transcript("main")).some((line) => line.includes("echo: ")));
  await cron("rm", id);
  assert.deepEqual((await cron("list", "--all")).jobs, []);
  assert.match((await gateway.cli(["cron", "run", id])).stderr, /there is no job/);
});

test("a job that cannot be carried out as written is refused with the cause", async (t) => {
  const gateway = await startGateway(t);
  for (const [schedule, more, cause] of [
    [{ kind: "cron", expr: "61 * * * *" }, {}, /the minute "61"/],
    [{ kind: "cron", expr: "* * * * *", tz: "Berlin" }, {}, /not a time zone/],
    [{ kind: "at", at: "2020-01-01T00:00:00Z" }, {}, /already passed/],
    [{ kind: "every", everyMs: "soon" }, {}, /schedule.everyMs must be/],
    [HOURLY, { agentId: "nobody" }, /no agent "nobody"/],
    [HOURLY, { payload: { kind: "command", argv: ["true"] } }, /payload.kind/],
    [HOURLY, { payload: { message: "x", toolsAllow: ["read"] } }, /toolsAllow/],
    [HOURLY, { payload: { message: "x", model: "mock/other" } }, /no model "other"/],
    [HOURLY, { delivery: { channel: "slack", to: "C1" } }, /no channel "slack"/],
  ])
    await assert.rejects(addJob(gateway, schedule, more), cause);
  assert.equal((await gateway.client.request("cron.status")).jobs, 0);
});

test("after kill -9, a recurring job's run is closed visibly and a one-shot job's is resumed", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const recurring = await addJob(gateway, HOURLY);
  await gateway.client.request("cron.run", { id: recurring.id });
  await gateway.model.next();
  const once = await addJob(gateway, { kind: "at", at: new Date(Date.now() + 200).toISOString() });
  await gateway.model.next();
  gateway.model.script = echo;
  await gateway.crash();

  const [cutOff] = await records(gateway, recurring.id, 1);
  assert.match(cutOff.error, /^interrupted: /);
  assert.match((await gateway.client.transcript(cutOff.sessionKey)).at(-1), /runs again at its next time/);
  assert.equal((await records(gateway, once.id, 1))[0].status, "ok");
  assert.equal(gateway.model.calls.length, 3);
  const { jobs } = await gateway.client.request("cron.list", { includeDisabled: true });
  assert.deepEqual(
    jobs.map((job) => job.id),
    [recurring.id],
  );
});

test("an agent's reminder comes back to its conversation across a crash, and other agents cannot see it", async (t) => {
  const gateway = await startGateway(t, { config: { agents: { entries: { main: {}, guest: {} } } } });
  const useTool = async (session, args) => {
    gateway.model.script = (call) => {
      if (call.mentions("Scheduled job")) call.say("Time to stretch.");
      else if (call.results.length > 0) call.say(call.results[0]);
      else call.call("automations", args);
    };
    return (await gateway.client.turn(session, "go")).text;
  };
  const job = { schedule: { kind: "at", at: "1h" }, payload: { message: "Remind me to stretch." } };
  const { id } = JSON.parse(await useTool("desk", { action: "add", job }));
  assert.match(await useTool("agent:guest:a", { action: "remove", jobId: id }), /there is no job/);
  assert.equal(JSON.parse(await useTool("agent:guest:b", { action: "list" })).total, 0);
  assert.match(
    await useTool("agent:guest:c", { action: "add", job: { ...job, agentId: "main" } }),
    /only schedule jobs for itself/,
  );

  await gateway.crash();
  await gateway.client.request("cron.update", { id, patch: { schedule: { kind: "at", at: "100ms" } } });
  await records(gateway, id, 1);
  assert.equal((await gateway.client.transcript("desk")).at(-1), "assistant: Time to stretch.");
});

test("an agent's edit does not bring a job's answers to the editor's conversation", async (t) => {
  const gateway = await startGateway(t);
  const { id } = await addJob(gateway, HOURLY, { delivery: { mode: "announce" } });
  gateway.model.script = (call) => {
    if (call.mentions("Scheduled job")) call.say("Tea is ready.");
    else if (call.results.length > 0) call.say(call.results[0]);
    else call.call("automations", { action: "update", jobId: id, job: { name: "Tea" } });
  };
  const edited = JSON.parse((await gateway.client.turn("desk", "go")).text);
  assert.deepEqual([edited.name, edited.sessionKey], ["Tea", undefined]);

  await gateway.client.request("cron.run", { id });
  await until(async () => (await gateway.client.transcript("main")).join().includes("Tea is ready."));
});

test(
  "a repeated local time fires once, even with a restart inside that hour, and 09:00 stays 09:00",
  WITH_CLOCK,
  async (t) => {
    const gateway = await gatewayWithClock(t, "2027-10-30T12:00:00Z");
    const night = await addJob(gateway, { kind: "cron", expr: "30 2 * * *", tz: "Europe/Berlin" });
    const morning = await addJob(gateway, { kind: "cron", expr: "0 9 * * *", tz: "Europe/Berlin" });
    await gateway.restartAt("2027-10-31T00:29:58Z");
    await records(gateway, night.id, 1);
    await gateway.restartAt("2027-10-31T01:29:59Z");
    assert.equal(await nextRun(gateway, night.id), "2027-11-01T01:30:00.000Z");
    await gateway.restartAt("2027-10-31T08:00:00Z");
    assert.deepEqual(story(await records(gateway, morning.id, 1)), ["10-31T08:00 ok"]);
    assert.deepEqual(story(await records(gateway, night.id, 1)), ["10-31T00:30 ok"]);
    assert.equal(gateway.model.calls.length, 2);
  },
);

test(
  "a time that a half-hour change skips runs at the change, and missed times run once",
  WITH_CLOCK,
  async (t) => {
    const gateway = await gatewayWithClock(t, "2027-10-01T00:00:00Z");
    const { id } = await addJob(gateway, { kind: "cron", expr: "15 2 * * *", tz: "Australia/Lord_Howe" });
    await gateway.restartAt("2027-10-03T16:00:00Z");
    assert.deepEqual(story(await records(gateway, id, 3)), [
      "10-01T15:45 skipped",
      "10-02T15:30 skipped",
      "10-03T15:15 ok",
    ]);
    assert.equal(gateway.model.calls.length, 1);
  },
);

test(
  "the wall clock steps a day either way under a running gateway, and no occurrence repeats",
  WITH_CLOCK,
  async (t) => {
    const gateway = await gatewayWithClock(t, "2027-06-01T08:00:00Z");
    const { id } = await addJob(gateway, { kind: "cron", expr: "0 9 * * *", tz: "UTC" });
    // Any command makes the scheduler look at the clock, which it otherwise does once a minute.
    const stepTo = async (time) => {
      gateway.setClock(time);
      await gateway.client.request("cron.update", { id, patch: { description: time } });
    };
    await stepTo("2027-06-02T08:00:00Z");
    await records(gateway, id, 1);
    await stepTo("2027-06-01T08:00:00Z");
    await stepTo("2027-06-01T09:00:01Z");
    await stepTo("2027-06-02T09:00:01Z");
    assert.deepEqual(story(await records(gateway, id, 2)), ["06-01T09:00 ok", "06-02T09:00 ok"]);
    assert.equal(gateway.model.calls.length, 2);
  },
);
