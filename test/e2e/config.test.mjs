import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { createGateway, startGateway, until } from "./support/gateway.mjs";

test("a bad config exits 78 with file, line and key", async (t) => {
  const gateway = await createGateway(t);
  for (const [text, cause] of [
    ["{\r\n  gateway: { port: 'x' },\r\n}", ":2: gateway.port must be a whole number"],
    [
      "{\n\n  agents: { defaults: { sandbox: { mode: 'all' } } } }",
      ":3: agents.defaults.sandbox is a restriction",
    ],
    ["", ":1: the file is empty"],
  ]) {
    writeFileSync(gateway.configFile, text);
    for (const command of ["gateway run", "config validate"]) {
      const { status, stderr } = await gateway.cli(command.split(" "));
      assert.equal(status, 78);
      assert.ok(stderr.includes(gateway.configFile + cause), stderr);
    }
  }
});

test("config get shows defaults and hides secrets", async (t) => {
  const gateway = await createGateway(t);
  assert.equal((await gateway.cli(["config", "get", "gateway.bind"])).stdout, "loopback\n");
  assert.doesNotMatch((await gateway.cli(["config", "get"])).stdout, /mock-api-key|test-token/);
  assert.equal((await gateway.cli(["config", "get", "gateway.nothing"])).status, 1);
});

test("the log hides a key that an edit brings, and the one that it replaces", async (t) => {
  const gateway = await startGateway(t);
  gateway.configure({ models: { providers: { mock: { apiKey: "rotated-api-key" } } } });
  await until(() => /applied: .*apiKey/.test(gateway.log));
  await gateway.client.request("gateway.restart.request", { reason: "mock-api-key is now rotated-api-key" });
  await until(() => gateway.log.includes("] is now "));
  assert.match(gateway.log, /\[hidden\] is now \[hidden\]/);
});

test("the example config is valid, and holds no key that is ignored", async (t) => {
  const gateway = await createGateway(t, { env: { ANTHROPIC_API_KEY: "unused" } });
  writeFileSync(gateway.configFile, readFileSync("config/holdfast.example.json5"));
  assert.deepEqual((await gateway.cliJson(["config", "validate"])).warnings, []);
});
