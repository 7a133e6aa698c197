import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createGateway, echo, hold, startGateway, until, withDeadline } from "./support/gateway.mjs";

test("agent prints its one answer across a kill -9", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const agent = gateway.spawnCli(["agent", "--message", "hello"]);
  (await gateway.model.next()).stream("Hal");
  await gateway.crash();
  (await gateway.model.next()).say("Hello!");
  const { status, stdout } = await withDeadline(agent.done, "the command");
  assert.deepEqual([status, stdout], [0, "Hello!\n"]);
  assert.deepEqual(await gateway.client.transcript("main"), ["user: hello", "assistant: Hello!"]);
});

test("agent takes standard input, files and a key, and fails when the turn does", async (t) => {
  const gateway = await startGateway(t, { script: (call) => call.say("plain \x1b[2Jtext") });
  writeFileSync(join(gateway.dir, "notes.txt"), "words in a file");
  const args = ["agent", "-m", "-", "--attach", "notes.txt", "--key", "k"];
  for (let round = 0; round < 2; round++)
    assert.equal((await gateway.cli(args, { input: "piped" })).stdout, "plain [2Jtext\n");
  assert.equal(gateway.model.calls.length, 1);
  assert(gateway.model.calls[0].mentions("piped") && gateway.model.calls[0].mentions("words in a file"));

  gateway.model.script = (call) => call.fail(400, "no such luck");
  const failed = await gateway.cli(["agent", "-m", "[1, 2]"]);
  assert.deepEqual([failed.status, failed.stdout, gateway.model.calls[1].prompt], [1, "", "[1, 2]"]);
  assert.match(failed.stderr, /no such luck/);
});

test("chat keeps what is typed while the gateway is down, and runs each message once", async (t) => {
  const gateway = await startGateway(t, { script: hold });
  const chat = gateway.spawnCli(["chat"]);
  chat.child.stdin.write("before\n");
  await gateway.model.next();
  await gateway.kill();
  await until(() => chat.stderr.includes("reconnecting"));
  chat.child.stdin.end("during\n");
  gateway.model.script = (call) => call.say(call.mentions("during") ? "second" : "first");
  await gateway.start();
  const { status, stdout } = await withDeadline(chat.done, "the chat");
  assert.deepEqual([status, stdout], [0, "first\nsecond\n"]);
  assert.equal(gateway.model.calls.length, 3);
});

test("chat sends nothing that follows /exit", async (t) => {
  const gateway = await startGateway(t, { script: echo });
  const { status, stdout } = await gateway.cli(["chat"], { input: "one\n/exit\ntwo\n" });
  assert.deepEqual([status, stdout], [0, "echo: one\n"]);
  assert.deepEqual(await gateway.client.transcript("main"), ["user: one", "assistant: echo: one"]);
});

test("chat shows a tool call and asks for its approval", async (t) => {
  const gateway = await startGateway(t, {
    script: (call) =>
      call.results.length > 0 ? call.say(call.results[0]) : call.call("exec", { command: "expr 6 '*' 7" }),
  });
  const chat = gateway.spawnCli(["chat"]);
  chat.child.stdin.write("multiply\n");
  await until(() => /approval \d+ is needed for: expr/.test(chat.stderr));
  chat.child.stdin.end("y\n");
  const { stdout, stderr } = await withDeadline(chat.done, "the chat");
  assert.match(stdout, /42/);
  assert.match(stderr, /\[exec expr/);
});

test("queries print tables or JSON, and honour --url and --token", async (t) => {
  const gateway = await startGateway(t, { script: echo });
  await gateway.client.turn("work", "hello");
  assert.match((await gateway.cli(["sessions"])).stdout, /^KEY +STATUS.*\nagent:main:work +done/);
  assert.equal(
    (await gateway.cli(["sessions", "history", "work"])).stdout,
    "user: hello\nassistant: echo: hello\n",
  );
  assert.equal((await gateway.cliJson(["gateway", "status"])).pid, gateway.child.pid);
  assert.equal(
    (await gateway.cliJson(["gateway", "call", "sessions.list", "--params", '{"search":"work"}'])).count,
    1,
  );
  const health = (token) => gateway.cli(["gateway", "health", "--url", gateway.url, "--token", token]);
  assert.equal((await health(gateway.token)).stdout, "Ready.\n");
  assert.match((await health("wrong")).stderr, /token mismatch/);
  assert.equal((await gateway.cli(["sessions", "delete", "work"])).status, 0);
  assert.match((await gateway.cli(["sessions", "delete", "work"])).stderr, /no session agent:main:work/);
});

test("without a gateway, commands say so", async (t) => {
  const gateway = await createGateway(t);
  assert.match((await gateway.cli(["--version"])).stdout, /^holdfast \d+\.\d+\.\d+\n$/);
  const down = await gateway.cli(["gateway", "status"]);
  assert.deepEqual([down.status, /no gateway answers/.test(down.stderr)], [1, true]);
  for (const args of [[], ["gateway"], ["gateway", "dance"], ["agent"], ["sessions", "--limit", "many"]])
    assert.equal((await gateway.cli(args)).status, 64, args.join(" "));
});
