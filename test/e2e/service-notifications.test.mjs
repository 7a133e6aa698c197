// What the gateway tells systemd, heard on a socket of the test's own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, hold, startGateway, until } from "./support/gateway.mjs";
import { obey, UNRESTRICTED, use } from "./support/tools.mjs";

/** A gateway, not yet started. `heard` is all that it has sent, and `count` counts a text in that. */
async function createWatched(t, { abstract = false, env, ...options } = {}) {
  const gateway = await createGateway(t, options);
  const path = join(gateway.dir, "notify");
  const address = `${abstract ? "ABSTRACT" : "UNIX"}-RECV:${path}`;
  const listener = spawn("socat", ["-u", address, "STDOUT"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => listener.kill());
  gateway.heard = "";
  listener.stdout.on("data", (text) => {
    gateway.heard += text;
  });
  gateway.count = (text) => gateway.heard.split(text).length - 1;
  gateway.beats = (more) => {
    const wanted = gateway.count("WATCHDOG=1") + more;
    return until(() => gateway.count("WATCHDOG=1") >= wanted);
  };
  await until(() => readFileSync("/proc/net/unix", "utf8").includes(path));
  Object.assign(gateway.env, { NOTIFY_SOCKET: abstract ? `@${path}` : path, WATCHDOG_USEC: "100000" }, env);
  return gateway;
}

/** Makes every thread but the event loop's hang in these system calls, until the result is called. */
async function stall(t, gateway, calls) {
  const { pid } = gateway.child;
  const threads = readdirSync(`/proc/${pid}/task`).filter((id) => id !== String(pid));
  const args = ["-e", `trace=${calls}`, "-e", `inject=${calls}:delay_enter=600s`, "-p", threads.join(",")];
  const tracer = spawn("strace", args, { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(tracer, "exit");
  let said = "";
  tracer.stderr.on("data", (text) => {
    said += text;
  });
  const release = () => tracer.kill("SIGKILL") && ended;
  t.after(release);
  await until(() => said.split("attached").length > threads.length);
  return release;
}

test("it is ready once it serves, stays watched across a restart, and says when it stops", async (t) => {
  const gateway = await createWatched(t, { script: hold });
  gateway.spawn();
  await until(() => gateway.heard.startsWith("READY=1\nSTATUS=Serving"));
  assert.equal((await gateway.fetch("/readyz")).status, 200);
  await gateway.reconnect();
  await gateway.beats(2);

  await gateway.restart();
  await until(() => gateway.count("READY=1") === 2);
  // The timeout is an hour while nothing can feed the watchdog.
  assert.match(gateway.heard, /RELOADING=1\n.*\nWATCHDOG_USEC=3600000000READY=1\n.*\nWATCHDOG_USEC=100000/);

  await gateway.client.send("main", "hello");
  const call = await gateway.model.next();
  gateway.child.kill("SIGTERM");
  await until(() => gateway.count("STATUS=Draining to stop"));
  await gateway.beats(2);
  assert.equal(gateway.count("STOPPING=1"), 0);
  call.say("done");
  assert.equal(await gateway.exited, 0);
  await until(() => gateway.count("STOPPING=1"));
});

test("a stalled disk leaves the watchdog fed, and hung actors starve it", async (t) => {
  const [gateway, clock] = [await createWatched(t), await createWatched(t)];
  await Promise.all([gateway.start(), clock.start()]);
  const freeDisk = await stall(t, gateway, "fsync,fdatasync");
  let stored = false;
  const turn = gateway.client.turn("main", "hello").then(() => {
    stored = true;
  });
  await gateway.beats(20);
  assert.equal(stored, false);
  await freeDisk();
  await turn;

  // An idle worker of the actor system polls its queue, so it soon comes by one of these.
  const freeActors = await stall(t, gateway, "futex,clock_nanosleep,sched_yield");
  await until(async () => {
    const before = gateway.count("WATCHDOG=1");
    await clock.beats(20);
    return gateway.count("WATCHDOG=1") === before;
  });
  await freeActors();
  await gateway.beats(2);
});

test("commands do not inherit the socket, and another process's watchdog is not fed", async (t) => {
  const env = { WATCHDOG_PID: "1" };
  const gateway = await createWatched(t, { abstract: true, env, config: UNRESTRICTED, script: obey });
  await gateway.start();
  const variables = await use(gateway, "exec", { command: "env" });
  assert.match(variables, /^PATH=/m);
  assert.doesNotMatch(variables, /NOTIFY_SOCKET|WATCHDOG_/);
  await gateway.stop();
  await until(() => gateway.count("STOPPING=1"));
  assert.deepEqual([gateway.count("READY=1"), gateway.count("WATCHDOG")], [1, 0]);
});

test("a bad config is never called ready, and a socket that has gone stops nothing", async (t) => {
  const gateway = await createWatched(t, { config: { gateway: { bind: "nowhere" } } });
  gateway.spawn();
  assert.equal(await gateway.exited, 78);
  gateway.configure({ gateway: { bind: null } });
  await gateway.start();
  await gateway.beats(1);
  assert.equal(gateway.count("READY=1"), 1);

  const unheard = await startGateway(t, { env: { NOTIFY_SOCKET: join(gateway.dir, "gone") } });
  assert.equal((await unheard.client.turn("main", "hello")).text, "echo: hello");
  assert.match(unheard.log, /cannot write to NOTIFY_SOCKET/);
});
