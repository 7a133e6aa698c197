import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGateway, TOKEN } from "./support/gateway.mjs";

const NEW_TOKEN = "new-token-0123456789abcdef";
const withoutToken = { config: { gateway: { auth: null } } };

const TOKEN_CHANGES = {
  "a live edit": {
    changeToken(gateway) {
      gateway.configure({ gateway: { auth: { token: NEW_TOKEN } } });
      return gateway.restarted();
    },
  },
  "the token file and a restart": {
    options: withoutToken,
    async changeToken(gateway) {
      writeFileSync(join(gateway.state, "token"), NEW_TOKEN);
      const { status, stderr } = await gateway.cli(["gateway", "restart"]);
      assert.equal(status, 0, stderr);
      await gateway.restarted();
    },
  },
  "the environment and a crash": {
    options: withoutToken,
    changeToken(gateway) {
      gateway.env.HOLDFAST_GATEWAY_TOKEN = NEW_TOKEN;
      return gateway.crash();
    },
  },
};

for (const [name, { options, changeToken }] of Object.entries(TOKEN_CHANGES))
  test(`the key in token.local is revoked with the token, by ${name}`, async (t) => {
    const gateway = await createGateway(t, options);
    mkdirSync(gateway.state);
    writeFileSync(join(gateway.state, "token"), TOKEN);
    await gateway.start();
    const { key } = JSON.parse(readFileSync(join(gateway.state, "token.local"), "utf8"));
    const getStatus = async () =>
      (await gateway.fetch("/metrics", { headers: { authorization: `Bearer ${key}` } })).status;
    await gateway.restart();
    assert.equal(await getStatus(), 200);

    gateway.token = NEW_TOKEN;
    await changeToken(gateway);
    assert.equal(await getStatus(), 401);
    await gateway.cliJson(["sessions", "list"]);
  });

test("a comment in .env is no token, and an escaped quote is part of one", async (t) => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
  const gateway = await createGateway(t, { config: { gateway: { auth: { token: "${MY_TOKEN}" } } } });
  mkdirSync(gateway.state);
  writeFileSync(join(gateway.state, ".env"), "MY_TOKEN= # fill this in\n");
  const { status, stderr } = await gateway.cli(["config", "validate"]);
  assert.equal(status, 78);
  assert.match(stderr, /MY_TOKEN/);

  writeFileSync(join(gateway.state, ".env"), `MY_TOKEN="${TOKEN}\\"end" # mine\n`);
  gateway.token = `${TOKEN}"end`;
  await gateway.start();
  assert.equal((await gateway.fetch("/metrics")).status, 200);
});
