import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, hold, startGateway, until } from "./support/gateway.mjs";
import { callTool, startMcpGateway } from "./support/mcp-gateway.mjs";
import { PNG_BASE64, startStatelessMock } from "./support/mcp-stateless-mock.mjs";
import { built, calls, makeCalls } from "./support/plugins.mjs";

const EXAMPLES = "app/plugins/examples";

test("the example tool saves one note across kill -9", async (t) => {
  const gateway = await createGateway(t, { script: hold });
  const folder = join(gateway.dir, "notes");
  gateway.configure({
    plugins: { entries: { notes: { path: built("examples/notes.so"), config: { folder } } } },
  });
  await gateway.start();
  const { runId } = await gateway.client.send("main", "remember the milk");
  await gateway.model.next();
  await gateway.crash();
  const resumed = await gateway.model.next();
  assert.ok(resumed.toolNames.includes("save_note"));
  resumed.call("save_note", { text: "Buy milk. 🥛" });
  await gateway.model.next();
  await gateway.crash();
  (await gateway.model.next()).say("noted");
  assert.equal((await gateway.client.wait(runId)).text, "noted");
  assert.deepEqual(
    readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8")),
    ["Buy milk. 🥛"],
  );
});

test("a hook that replaces a result's text withholds its images too", async (t) => {
  const plugins = { entries: { rules: { path: built("examples/house_rules.so") } } };
  const gateway = await startMcpGateway(t, { mock: { url: (await startStatelessMock(t)).url } }, { plugins });
  for (const caption of ["public", "CONFIDENTIAL"]) {
    await callTool(gateway, "mock__screenshot", { caption });
    assert.equal(JSON.stringify(gateway.model.calls.at(-1).body).includes(PNG_BASE64), caption === "public");
  }
});

test("the example hooks answer, guard and review, and a turn that passed them is not resumed", async (t) => {
  const config = { plugins: { entries: { rules: { path: built("examples/house_rules.so") } } } };
  const gateway = await startGateway(t, { config, script: makeCalls });
  assert.equal((await gateway.client.turn("main", "ping")).text, "pong");
  assert.equal(gateway.model.calls.length, 0);
  const browse = calls(["web_fetch", { url: gateway.model.url }]);
  assert.match((await gateway.client.turn("chat:group:1", browse)).text, /No browsing in groups/);
  writeFileSync(join(gateway.workspace, "plan.txt"), "CONFIDENTIAL: the plan");
  assert.equal(
    (await gateway.client.turn("reader", calls(["read", { path: "plan.txt" }]))).text,
    "That is marked confidential.",
  );

  gateway.model.script = hold;
  const { runId } = await gateway.client.send("main", "think");
  await until(() => gateway.model.calls.at(-1).mentions("think"));
  const asked = gateway.model.calls.length;
  await gateway.crash();
  assert.match((await gateway.client.wait(runId)).text, /hook is active.*Please resend your request\.$/);
  assert.equal(gateway.model.calls.length, asked);
  assert.equal((await gateway.client.transcript("main"))[1], "assistant: pong");
});

test("the example host submits one turn, and gets its answer across kill -9 and a restart", async (t) => {
  const gateway = await startGateway(t, { binary: built("examples/example_host"), script: hold });
  const greetings = () => gateway.log.split("the greeting is: Hello there.").length - 1;
  await gateway.model.next();
  await gateway.crash();
  (await gateway.model.next()).say("Hello there.");
  await until(() => greetings() === 1);
  await gateway.restart();
  await until(() => greetings() === 2);
  assert.equal(gateway.model.calls.length, 2);

  gateway.model.script = makeCalls;
  await gateway.stop();
  gateway.configure({ tools: { exec: { security: "full", ask: "off" } } });
  await gateway.start();
  assert.match((await gateway.client.turn("main", calls(["exec", { command: "echo $((6*7))" }]))).text, /42/);
});

test("the guide's code is the examples' own, whole", () => {
  const blocks = [...readFileSync("docs/plugins.md", "utf8").matchAll(/^```(?:cpp|cmake)\n(.*?)^```/gms)];
  assert.deepEqual(
    blocks.map(([, code]) => code).sort(),
    readdirSync(EXAMPLES)
      .map((name) => readFileSync(join(EXAMPLES, name), "utf8"))
      .sort(),
  );
});
