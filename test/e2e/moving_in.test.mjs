import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createGateway, startGateway, until } from "./support/gateway.mjs";
import { waitForState } from "./support/mcp-gateway.mjs";
import { startStatelessMock } from "./support/mcp-stateless-mock.mjs";

function put(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

const sql = (value) =>
  `'${(typeof value === "string" ? value : JSON.stringify(value)).replaceAll("'", "''")}'`;

/** As a killed OpenClaw leaves it: the rows are in the write-ahead log only. */
function putDatabase(file, statements) {
  mkdirSync(dirname(file), { recursive: true });
  const input = `.dbconfig no_ckpt_on_close on\nPRAGMA journal_mode = WAL;\n${statements.join(";\n")};`;
  execFileSync("sqlite3", ["-bail", file], { input });
}

/** A Zstandard frame with one stored block of under 256 bytes. */
function zstd(text) {
  const bytes = Buffer.from(text);
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, bytes.length, 0, 0, 0]);
  header.writeUIntLE((bytes.length << 3) | 1, 6, 3);
  return `X'${Buffer.concat([header, bytes]).toString("hex")}'`;
}

const said = (role, content, more) => ({ type: "message", message: { role, content, ...more } });

const EVENTS = [
  said("user", "Ancient history"),
  said("assistant", [{ type: "text", text: "Indeed." }]),
  { type: "compaction", summary: "We spoke of Rome." },
  said("user", "Un café, \ud83d s'il te plaît"),
  said("assistant", [{ type: "toolCall", id: "c1", name: "exec", arguments: { command: "brew" } }]),
  said("toolResult", [{ type: "text", text: "brewed" }], { toolCallId: "c1" }),
  said("assistant", [{ type: "text", text: "Voilà." }]),
].map((event, index) => ({ ...event, id: `e${index}`, parentId: index === 0 ? null : `e${index - 1}` }));

const job = (id, more) => ({
  id,
  name: id,
  enabled: true,
  createdAtMs: 1_700_000_000_000,
  schedule: { kind: "cron", expr: "0 9 29 2 *", tz: "Europe/Berlin" },
  sessionTarget: "isolated",
  payload: { kind: "agentTurn", message: "Tea?", toolsAllow: ["*"] },
  ...more,
});

const JOBS = [
  job("tea"),
  job("script", { payload: { kind: "command", argv: ["true"] } }),
  job("beat", { declarationKey: "heartbeat:main" }),
];

/** `extra` is more of the config's text. */
function openclawFolder(gateway, { extra = "", databases = true } = {}) {
  const dir = join(gateway.dir, "moved");
  put(
    join(dir, "parts/models.json5"),
    `{ providers: { mock: { baseUrl: "${gateway.model.url}", models: [{ id: "scripted" }] } } }`,
  );
  const lines = [
    "\uFEFF// Zoë's setup",
    "{",
    `  gateway: { mode: "local", port: ${gateway.port}, auth: { token: "\${OLD_TOKEN}" } },`,
    "  models: { $include: './parts/models.json5' },",
    "  agents: { defaults: { model: 'mock/scripted', workspace: '/home/zoe/.openclaw/workspace' } },",
    `  plugins: { entries: { voice: { enabled: true } } }, ${extra}`,
    "}",
  ];
  put(join(dir, "openclaw.json"), lines.join("\r\n"));
  put(join(dir, ".env"), `OLD_TOKEN="${gateway.token}"\r\n`);
  put(join(dir, "workspace/AGENTS.md"), "Speak like a pirate.");
  put(join(dir, "workspace/memory/2026-01-01.md"), "New year.");
  const keys = {
    profiles: {
      a: { type: "api_key", provider: "mock", key: "stored-key" },
      b: { type: "oauth", provider: "openai" },
    },
  };
  if (!databases) {
    put(join(dir, "cron/jobs.json"), JSON.stringify({ version: 1, jobs: JOBS }));
    put(join(dir, "agents/main/agent/auth-profiles.json"), JSON.stringify(keys));
    put(
      join(dir, "agents/main/sessions/sessions.json"),
      JSON.stringify({ "agent:main:main": { sessionId: "s1" } }),
    );
    put(join(dir, "agents/main/sessions/s1.jsonl"), EVENTS.map((event) => JSON.stringify(event)).join("\n"));
    return dir;
  }
  putDatabase(join(dir, "state/openclaw.sqlite"), [
    "CREATE TABLE cron_jobs (job_json TEXT)",
    ...JOBS.map((row) => `INSERT INTO cron_jobs VALUES (${sql(row)})`),
    "CREATE TABLE exec_approvals_config (raw_json TEXT)",
    `INSERT INTO exec_approvals_config VALUES (${sql({ defaults: { security: "deny" } })})`,
  ]);
  putDatabase(join(dir, "agents/main/agent/openclaw-agent.sqlite"), [
    "CREATE TABLE auth_profile_store (store_json TEXT)",
    `INSERT INTO auth_profile_store VALUES (${sql(keys)})`,
    "CREATE TABLE session_nodes (session_key TEXT, current_session_id TEXT, entry_json TEXT)",
    "INSERT INTO session_nodes VALUES ('agent:main:main', 's1', '{}'), ('agent:main:subagent:x', 's2', '{}')",
    "CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB)",
    ...EVENTS.map((event, seq) => {
      const columns = seq % 2 === 0 ? `NULL, ${zstd(JSON.stringify(event))}` : `${sql(event)}, NULL`;
      return `INSERT INTO transcript_events VALUES ('s1', ${seq}, ${columns})`;
    }),
  ]);
  return dir;
}

const snapshot = (dir) =>
  readdirSync(dir, { recursive: true }).map((name) => {
    const status = statSync(join(dir, name));
    return [name, status.mtimeMs, status.isFile() && readFileSync(join(dir, name), "hex")];
  });

const counts = ({ config, files, jobs, conversations }) => [config, files, jobs, conversations];

async function withoutConfig(t, options) {
  const gateway = await createGateway(t, options);
  rmSync(gateway.configFile);
  return gateway;
}

for (const databases of [true, false])
  test(`an import from ${databases ? "databases" : "JSON files"} changes nothing there, and can be repeated`, async (t) => {
    const gateway = await withoutConfig(t);
    const dir = openclawFolder(gateway, { databases });
    const before = snapshot(dir);
    const report = await gateway.cliJson(["import", "openclaw", dir]);
    assert.deepEqual(counts(report), [true, 3, 1, 1]);
    for (const left of [/job "script".*command/, /job "beat"/, /plugin voice/, /sign-in to openai/])
      assert.match(report.leftBehind.join("\n"), left);
    assert.deepEqual(counts(await gateway.cliJson(["import", "openclaw", dir])), [false, 0, 0, 0]);
    assert.deepEqual(snapshot(dir), before);
    assert.match(readFileSync(gateway.configFile, "utf8"), /Zoë's setup.*\$\{OLD_TOKEN\}/s);
    assert.equal(statSync(gateway.configFile).mode & 0o777, 0o600);

    await gateway.start();
    assert.equal((await gateway.client.request("cron.get", { id: "tea" })).schedule.tz, "Europe/Berlin");
    assert.ok((await gateway.client.transcript("main")).includes("user: Ancient history"));
    await gateway.client.turn("main", "And now?");
    const call = await gateway.model.next();
    for (const text of ["pirate", "We spoke of Rome.", "Un café,  s'il te plaît", "brewed", "Voilà."])
      assert.ok(call.mentions(text), text);
    assert.ok(!call.mentions("Ancient history"));
    assert.equal(call.headers.authorization, "Bearer stored-key");
    assert.equal(call.toolNames.includes("exec"), !databases);
  });

test("an import into a running gateway loses nothing of its own, and a repeat undoes nothing", async (t) => {
  const gateway = await startGateway(t);
  await gateway.client.turn("main", "mine");
  put(join(gateway.workspace, "AGENTS.md"), "Mine.");
  const dir = openclawFolder(gateway, { extra: "messages: { queue: { cap: 7 } }" });
  const report = await gateway.cliJson(["import", "openclaw", dir]);
  assert.deepEqual(counts(report), [true, 3, 1, 1]);
  assert.match(report.leftBehind.join("\n"), /value of its own: .*gateway.auth.token/);
  assert.deepEqual(await gateway.client.transcript("main"), ["user: mine", "assistant: echo: mine"]);
  assert.equal((await gateway.client.transcript("main:openclaw")).at(-1), "assistant: Voilà.");
  assert.equal(readFileSync(join(gateway.workspace, "AGENTS.md.before-import"), "utf8"), "Mine.");
  assert.equal(await gateway.cliJson(["config", "get", "messages.queue.cap"]), 7);
  await until(async () => {
    await gateway.client.turn("probe", "tools?");
    return !gateway.model.calls.at(-1).toolNames.includes("exec");
  }, "the imported limit on commands");

  put(join(gateway.workspace, "AGENTS.md"), "Edited.");
  gateway.configure({});
  await gateway.client.request("cron.remove", { id: "tea" });
  assert.deepEqual(counts(await gateway.cliJson(["import", "openclaw", dir])), [false, 0, 0, 0]);
  assert.equal(readFileSync(join(gateway.workspace, "AGENTS.md"), "utf8"), "Edited.");
});

test("a conversation is imported once, though its key is taken or the last import was cut off", async (t) => {
  const gateway = await startGateway(t);
  const dir = openclawFolder(gateway, { databases: false });
  const sessions = join(dir, "agents/main/sessions");
  put(
    join(sessions, "sessions.json"),
    JSON.stringify({ "agent:main:main": { sessionId: "s1" }, main: { sessionId: "s2" } }),
  );
  put(join(sessions, "s2.jsonl"), JSON.stringify({ ...said("user", "Another"), id: "a", parentId: null }));
  await gateway.client.turn("main", "mine");
  assert.equal((await gateway.cliJson(["import", "openclaw", dir])).conversations, 2);

  const file = join(gateway.state, "import/openclaw.json");
  put(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), conversations: {} }));
  assert.equal((await gateway.cliJson(["import", "openclaw", dir])).conversations, 0);
  const ends = [];
  for (const key of ["main", "main:openclaw", "main:openclaw:openclaw"])
    ends.push((await gateway.client.transcript(key)).at(-1));
  assert.deepEqual(ends.sort(), ["assistant: Voilà.", "assistant: echo: mine", "user: Another"]);
});

test("an import goes to the gateway on its state folder, whichever other one is named", async (t) => {
  const gateway = await startGateway(t);
  const other = await startGateway(t);
  const args = ["import", "openclaw", openclawFolder(gateway, { databases: false })];
  const url = `ws://127.0.0.1:${other.port}`;
  assert.equal((await gateway.cli([...args, "--url", url])).status, 64);
  const { status, stderr } = await gateway.cli(args, { env: { HOLDFAST_GATEWAY_URL: url } });
  assert.equal(status, 0, stderr);
  assert.equal((await gateway.client.transcript("main")).at(-1), "assistant: Voilà.");
  assert.deepEqual(await other.client.transcript("main"), []);
});

test("an import keeps a .env that it cannot read, and writes through one that is a link", async (t) => {
  const gateway = await withoutConfig(t);
  const dir = openclawFolder(gateway, { databases: false });
  const link = join(gateway.state, ".env");
  const secrets = join(gateway.dir, "secrets.env");
  const tooLarge = `MINE=1\n#${"x".repeat(4 * 1024 * 1024)}\n`;
  put(secrets, tooLarge);
  mkdirSync(gateway.state, { recursive: true });
  symlinkSync(secrets, link);
  const { status, stderr } = await gateway.cli(["import", "openclaw", dir]);
  assert.equal(status, 1);
  assert.match(stderr, /larger than 4 MiB/);
  assert.equal(statSync(link).size, tooLarge.length);

  put(secrets, "MINE=1\n");
  await gateway.cliJson(["import", "openclaw", dir]);
  assert.equal(readFileSync(secrets, "utf8"), `OLD_TOKEN="${gateway.token}"\r\n\nMINE=1\n`);
});

test("a restriction that cannot be enforced holds back the config and the jobs until the user removes it", async (t) => {
  const gateway = await withoutConfig(t);
  const extra = "tools: { exec: { host: 'sandbox' } }";
  const dir = openclawFolder(gateway, { extra, databases: false });
  for (const conversations of [1, 0]) {
    const { status, stdout, stderr } = await gateway.cli(["import", "openclaw", dir, "--json"]);
    assert.equal(status, 78);
    assert.match(stderr, /holdfast.json.imported:\d+: tools.exec.host is a restriction/);
    assert.deepEqual(counts(JSON.parse(stdout)).slice(2), [0, conversations]);
    assert.ok(!existsSync(gateway.configFile));
  }
  const draft = `${gateway.configFile}.imported`;
  put(draft, readFileSync(draft, "utf8").replace(extra, ""));
  assert.deepEqual(counts(await gateway.cliJson(["import", "openclaw", dir])), [true, 2, 1, 0]);
  assert.deepEqual(counts(await gateway.cliJson(["import", "openclaw", dir])), [false, 0, 0, 0]);
  assert.match(
    (await gateway.cli(["import", "openclaw", gateway.workspace])).stderr,
    /not an OpenClaw state folder/,
  );
});

test("init checks the model with the answers given, and writes a config only if that works", async (t) => {
  const gateway = await withoutConfig(t, { script: (call) => call.fail(401, "Incorrect API key") });
  const input = ["local", gateway.model.url, 'typed"key', "scripted", "deny", ""].join("\r\n");
  assert.match((await gateway.cli(["init"], { input })).stderr, /Incorrect API key.*Nothing was written/s);
  assert.ok(!existsSync(gateway.configFile));

  gateway.model.script = (call) => call.say("Fine.");
  const { status, stderr } = await gateway.cli(["init"], { input });
  assert.equal(status, 0, stderr);
  assert.equal(gateway.model.calls.at(-1).headers.authorization, 'Bearer typed"key');
  assert.deepEqual((await gateway.cliJson(["config", "validate"])).warnings, []);
  assert.equal(await gateway.cliJson(["config", "get", "tools.exec.mode"]), "deny");
  assert.equal(statSync(gateway.configFile).mode & 0o777, 0o600);
  assert.match((await gateway.cli(["init", "--yes"])).stderr, /exists already/);

  const env = { OPENAI_API_KEY: "from-the-environment", OPENAI_BASE_URL: gateway.model.url };
  assert.equal((await gateway.cli(["init", "--yes", "--force"], { env })).status, 0);
  assert.match(readFileSync(gateway.configFile, "utf8"), /apiKey: "\$\{OPENAI_API_KEY\}"/);
  assert.match(readFileSync(`${gateway.configFile}.bak`, "utf8"), /typed/);
});

test("an import lists the MCP servers that cannot work or need a login, and none of them is retried", async (t) => {
  const gateway = await withoutConfig(t);
  const { url } = await startStatelessMock(t);
  const transport = "streamable-http";
  const servers = {
    implicit: { url },
    explicit: { url, transport: "sse" },
    alias: { url, type: "http" },
    disabled: { url, enabled: false },
    docs: { url, transport, auth: "oauth", oauth: { scope: "read" } },
    personal: { url, transport, auth: "oauth", oauth: { identity: "per-requester" } },
    mutual: { url, transport, clientCert: "client.pem" },
  };
  const directory = openclawFolder(gateway, { extra: `mcp: ${JSON.stringify({ servers })},` });
  const { leftBehind } = await gateway.cliJson(["import", "openclaw", directory]);
  const lines = leftBehind.filter((line) => line.includes("MCP server"));
  const expected = [
    /implicit.*"sse"/,
    /explicit.*"sse"/,
    /holdfast mcp login 'docs'/,
    /personal.*per-requester/,
    /mutual.*clientCert/,
  ];
  assert.equal(lines.length, expected.length, lines.join("\n"));
  for (const [index, pattern] of expected.entries()) assert.match(lines[index], pattern);

  await gateway.start();
  await waitForState(gateway, "alias", "ready");
  await waitForState(gateway, "docs", "login_required");
  const { mcp } = await gateway.client.request("status");
  assert.deepEqual(
    mcp.map(({ name, state }) => `${name} ${state}`),
    [
      "alias ready",
      "docs login_required",
      "explicit misconfigured",
      "implicit misconfigured",
      "personal misconfigured",
    ],
  );
});
