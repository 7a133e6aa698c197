import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createGateway, freePort, times, until } from "./support/gateway.mjs";
import {
  callTool,
  getServerStatus,
  logIn,
  startLogin,
  startMcpGateway,
  waitForState,
} from "./support/mcp-gateway.mjs";
import { startStatelessMock } from "./support/mcp-stateless-mock.mjs";
import { startProtectedMock } from "./support/oauth-mock.mjs";

function listTokenFiles(gateway) {
  const directory = join(gateway.state, "token.mcp");
  return readdirSync(directory)
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(directory, name));
}

function assertNoToken(text, oauth) {
  for (const token of oauth.issuedTokens) assert.ok(!text.includes(token), text);
}

async function startLoggedIn(t, prepare = () => {}) {
  const { oauth, mcp } = await startProtectedMock(t);
  prepare(oauth);
  const gateway = await startMcpGateway(t, { docs: { url: mcp.url, auth: "oauth" } });
  const { status, stderr } = await logIn(gateway, "docs");
  assert.equal(status, 0, stderr);
  await waitForState(gateway, "docs", "ready");
  return { oauth, mcp, gateway };
}

test("a running gateway applies a login and a logout, and sends the token only to its server", async (t) => {
  const { oauth, mcp } = await startProtectedMock(t);
  const other = await startStatelessMock(t);
  const gateway = await startMcpGateway(t, {
    docs: { url: mcp.url, auth: "oauth", headers: { Authorization: "Bearer ignored-static-token" } },
    unconfigured: { url: mcp.url },
    other: { url: other.url },
  });
  assert.match(
    (await waitForState(gateway, "docs", "login_required")).error,
    /run `holdfast mcp login 'docs'`/,
  );
  assert.match((await waitForState(gateway, "unconfigured", "login_required")).error, /set auth: "oauth"/);

  const { status, stdout, stderr } = await logIn(gateway, "docs");
  assert.deepEqual([status, stdout], [0, "Logged in to docs.\n"], stderr);
  await waitForState(gateway, "docs", "ready");
  assert.equal(await callTool(gateway, "docs__echo"), "echo {}");
  assert.equal(await callTool(gateway, "other__echo"), "echo {}");
  assert.deepEqual(
    other.requests.filter(({ headers }) => headers.authorization),
    [],
  );
  const [file] = listTokenFiles(gateway);
  assert.deepEqual(
    [file, dirname(file)].map((path) => statSync(path).mode & 0o777),
    [0o600, 0o700],
  );

  assert.deepEqual(await gateway.cliJson(["mcp", "logout", "docs"]), { name: "docs", revoked: true });
  assert.deepEqual([listTokenFiles(gateway), oauth.refreshTokens.size], [[], 0]);
  await waitForState(gateway, "docs", "login_required");
  assert.match(await callTool(gateway, "docs__echo"), /not run.*holdfast mcp login/);
  assert.equal((await gateway.cli(["mcp", "logout", "docs"])).status, 1);
  assert.equal((await getServerStatus(gateway, "unconfigured")).restarts, 0);
  assert.doesNotMatch(gateway.log, /tried again/);
  assertNoToken(gateway.log + stderr, oauth);
});

test("parallel calls share one refresh, and the rotated token survives a crash", async (t) => {
  const { oauth, gateway } = await startLoggedIn(t);
  oauth.accessTokens.clear();
  assert.deepEqual(
    await Promise.all(times(4, () => callTool(gateway, "docs__echo"))),
    times(4, () => "echo {}"),
  );
  assert.equal(oauth.refreshCount, 1);
  await gateway.kill();
  oauth.accessTokens.clear();
  await gateway.start();
  assert.equal(await callTool(gateway, "docs__echo"), "echo {}");
  assert.equal(oauth.refreshCount, 2);
});

test("a token is refreshed when its lifetime ends, without an HTTP 401", async (t) => {
  const { oauth, gateway } = await startLoggedIn(t, (server) => Object.assign(server, { expiresIn: 1 }));
  await until(async () => {
    assert.equal(await callTool(gateway, "docs__echo"), "echo {}");
    return oauth.refreshCount > 0;
  });
  assert.ok(oauth.accessTokens.size > 1);
});

test("an outage of the authorization server is retried, and a rejected refresh token is not", async (t) => {
  const { oauth, gateway } = await startLoggedIn(t);
  oauth.accessTokens.clear();
  oauth.isAvailable = false;
  assert.match(await callTool(gateway, "docs__echo"), /not run.*token refresh failed.*503/);
  oauth.isAvailable = true;
  await waitForState(gateway, "docs", "ready");
  assert.equal(await callTool(gateway, "docs__echo"), "echo {}");

  oauth.accessTokens.clear();
  oauth.refreshTokens.clear();
  assert.match(
    await callTool(gateway, "docs__echo"),
    /not run.*invalid_grant: unknown grant \[redacted\].*mcp login/,
  );
  assert.match(await callTool(gateway, "docs__echo"), /not run.*mcp login/);
  assert.deepEqual(
    [(await getServerStatus(gateway, "docs")).state, oauth.refreshCount],
    ["login_required", 2],
  );
  assertNoToken(gateway.log, oauth);
});

test("a server that rejects a fresh token requires a login, and its echo of the token is redacted", async (t) => {
  const { oauth, mcp, gateway } = await startLoggedIn(t);
  mcp.rejectsEveryToken = true;
  assert.match(await callTool(gateway, "docs__echo"), /not run.*HTTP 401: rejected \[redacted\].*mcp login/);
  const status = await getServerStatus(gateway, "docs");
  assert.equal(status.state, "login_required");
  assertNoToken(gateway.log + status.error, oauth);
});

test("a missing scope fails one call, and the next login adds it", async (t) => {
  const { oauth, gateway } = await startLoggedIn(t);
  assert.match(
    await callTool(gateway, "docs__query"),
    /not run.*`holdfast mcp login 'docs' --scope 'write'`/,
  );
  assert.equal((await getServerStatus(gateway, "docs")).state, "ready");
  assert.equal((await logIn(gateway, "docs", "--scope", "write")).status, 0);
  assert.equal(await callTool(gateway, "docs__query"), "query {}");
  assert.equal([...oauth.accessTokens.values()].at(-1).scope, "read write");
});

test("a token is not sent to a changed url, the file tools cannot read it, and a corrupt file asks for a login", async (t) => {
  const { mcp, gateway } = await startLoggedIn(t);
  const other = await startStatelessMock(t);
  const [file] = listTokenFiles(gateway);
  await gateway.stop();
  gateway.configure({
    mcp: { servers: { docs: { url: other.url } } },
    agents: { defaults: { workspace: gateway.state } },
  });
  await gateway.start();
  assert.match((await waitForState(gateway, "docs", "login_required")).error, /another url/);
  assert.deepEqual(other.requests, []);
  assert.match(await callTool(gateway, "read", { path: file }), /one of the gateway's own files/);

  await gateway.stop();
  gateway.configure({ mcp: { servers: { docs: { url: mcp.url } } } });
  writeFileSync(file, "{");
  await gateway.start();
  assert.match((await waitForState(gateway, "docs", "login_required")).error, /is corrupt/);
  assert.equal((await logIn(gateway, "docs")).status, 0);
  assert.equal(await callTool(gateway, "docs__echo"), "echo {}");
});

test("a configured client logs in from a pasted URL while no gateway runs", async (t) => {
  const { oauth, mcp } = await startProtectedMock(t);
  const redirectUrl = `http://localhost:${await freePort()}/callback/`;
  oauth.clients.set("configured", { secret: "configured-secret", redirect_uris: [redirectUrl] });
  const settings = { clientId: "configured", clientSecret: "configured-secret", redirectUrl, scope: "write" };
  const gateway = await startMcpGateway(t, { docs: { url: mcp.url, auth: "oauth", oauth: settings } });
  await gateway.stop();
  const login = await startLogin(gateway, "docs");
  assert.equal((await fetch(`${redirectUrl}?code=forged&state=other`)).status, 400);
  login.stdin.write(`${(await fetch(login.url, { redirect: "manual" })).headers.get("location")}\n`);
  const { status, stderr } = await login.waitForExit();
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(readFileSync(listTokenFiles(gateway)[0], "utf8"), /configured-secret/);
  oauth.accessTokens.clear();
  await gateway.start();
  assert.equal(await callTool(gateway, "docs__query"), "query {}");

  oauth.metadata.issuer += "/";
  mcp.resourceMetadata.authorization_servers = [oauth.metadata.issuer];
  assert.match((await gateway.cli(["mcp", "login", "docs"])).stderr, /clientId is registered with/);
});

test("a client metadata URL replaces the registration", async (t) => {
  const { oauth, mcp } = await startProtectedMock(t);
  const settings = {
    clientMetadataUrl: "https://client.test/holdfast.json",
    redirectUrl: `http://127.0.0.1:${await freePort()}/callback`,
  };
  oauth.metadata.client_id_metadata_document_supported = true;
  oauth.clients.set(settings.clientMetadataUrl, { redirect_uris: [settings.redirectUrl] });
  const gateway = await createGateway(t, {
    config: { mcp: { servers: { docs: { url: mcp.url, auth: "oauth", oauth: settings } } } },
  });
  assert.equal((await logIn(gateway, "docs")).status, 0);
  assert.equal(oauth.clients.size, 1);
});

test("a login that cannot succeed names the cause, and obtains no token", async (t) => {
  const { oauth, mcp } = await startProtectedMock(t);
  const servers = {
    docs: { url: mcp.url, auth: "oauth" },
    plain: { url: mcp.url },
    personal: { url: mcp.url, auth: "oauth", oauth: { identity: "per-requester" } },
  };
  const gateway = await createGateway(t, { config: { mcp: { servers } } });
  const assertFailure = ({ status, stderr }, expected) => {
    assert.match(stderr, expected);
    assert.notEqual(status, 0);
  };
  const runLogin = (...options) => gateway.cli(["mcp", "login", ...options]);
  assertFailure(await runLogin("missing"), /no server named "missing"/);
  assertFailure(await runLogin("plain"), /set auth: "oauth"/);
  assertFailure(await runLogin("personal"), /"per-requester" is not supported/);
  assertFailure(await runLogin("docs", "--timeout", "1s"), /no authorization response arrived/);

  const login = await startLogin(gateway, "docs");
  const redirect = new URL((await fetch(login.url, { redirect: "manual" })).headers.get("location"));
  redirect.searchParams.delete("iss");
  await fetch(redirect);
  assertFailure(await login.waitForExit(), /iss parameter/);

  delete oauth.metadata.registration_endpoint;
  assertFailure(await runLogin("docs"), /set oauth.clientId/);
  delete oauth.metadata.code_challenge_methods_supported;
  assertFailure(await runLogin("docs"), /PKCE/);
  mcp.resourceMetadata.resource = `${mcp.origin}/other`;
  assertFailure(await runLogin("docs"), /another resource/);
  assert.deepEqual(oauth.issuedTokens, []);
});
