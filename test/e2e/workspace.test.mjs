// The system prompt, skills and attachments.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { startChat, Telegram, Webhook } from "./support/chat/chat.mjs";
import { hold, startGateway } from "./support/gateway.mjs";

function put(folder, path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}

const skill = (name, description) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nSteps of ${name}.\n`;

/** By default of a new conversation. The time that follows it is left out. */
async function systemPrompt({ client, model }, session = randomUUID()) {
  await client.turn(session, "hello");
  return model.calls
    .at(-1)
    .texts("system")[0]
    .replace(/is from [^.]+/, "");
}

test("the next turn sees each kind of edit, and the prompt is stable otherwise", async (t) => {
  const gateway = await startGateway(t);
  const { workspace, dir } = gateway;
  const initialPrompt = await systemPrompt(gateway, "main");
  assert.equal(await systemPrompt(gateway), initialPrompt);
  for (const [text, edit] of [
    ["created", () => put(workspace, "AGENTS.md", "created")],
    ["overwritten", () => put(workspace, "AGENTS.md", "overwritten")],
    [
      "renamed over",
      () => {
        put(dir, "draft", "renamed over");
        renameSync(join(dir, "draft"), join(workspace, "AGENTS.md"));
      },
    ],
    [
      "linked",
      () => {
        put(dir, "soul", "linked");
        symlinkSync(join(dir, "soul"), join(workspace, "SOUL.md"));
      },
    ],
    ["edited elsewhere", () => put(dir, "soul", "edited elsewhere")],
    ["a new skill", () => put(workspace, ".agents/skills/new/SKILL.md", skill("new", "a new skill"))],
  ]) {
    edit();
    assert.match(await systemPrompt(gateway), new RegExp(text));
    assert.equal(await systemPrompt(gateway, "main"), initialPrompt);
    assert.match(gateway.model.calls.at(-1).texts("system").at(-1), new RegExp(text));
  }
  rmSync(join(workspace, "AGENTS.md"));
  assert.doesNotMatch(await systemPrompt(gateway), /renamed over/);
  await systemPrompt(gateway, "main");
  assert.match(gateway.model.calls.at(-1).texts("system").at(-1), /AGENTS\.md no longer applies/);
});

test("a conversation's private prompt and its updates never reach a turn of someone else's", async (t) => {
  const chat = await startChat(t, Telegram, { config: { session: { dmScope: "main" } } });
  for (const memory of ["SECRET-1", "SECRET-2"]) {
    put(chat.gateway.workspace, "MEMORY.md", memory);
    await chat.ask(`owner before ${memory.at(-1)}`);
    assert.ok(chat.model.calls.at(-1).mentions(memory));
  }
  await chat.ask("guest", { sender: chat.ids.guest });
  const call = chat.model.calls.at(-1);
  assert.deepEqual([call.mentions("owner before"), call.mentions("SECRET")], [true, false]);
});

test("files as people save them read like clean ones, or the log says why not", async (t) => {
  const gateway = await startGateway(t);
  const files = {
    "AGENTS.md": "# Règles\n\nSoyez bref.\n",
    "skills/café/SKILL.md": skill("café", "Prépare un café"),
  };
  const promptWith = (encode) => {
    for (const [path, text] of Object.entries(files)) put(gateway.workspace, path, encode(text));
    return systemPrompt(gateway);
  };
  const clean = await promptWith((text) => text);
  assert.match(clean, /café: Prépare un café.*# Règles\n\nSoyez bref/s);
  assert.equal(await promptWith((text) => `\ufeff${text.replaceAll("\n", "\r\n")}`), clean);
  assert.equal(await promptWith((text) => text.replaceAll("\n", "\r")), clean);
  assert.match(await promptWith((text) => Buffer.from(text, "latin1")), /left out: it is not UTF-8/);
  assert.match(gateway.log, /SKILL\.md is left out: it is not UTF-8/);
});

test("long files are cut to the limits, counted in characters", async (t) => {
  const gateway = await startGateway(t);
  put(gateway.workspace, "AGENTS.md", "é".repeat(20_000));
  for (const name of ["SOUL.md", "USER.md", "MEMORY.md"]) put(gateway.workspace, name, "ü".repeat(30_000));
  const prompt = await systemPrompt(gateway);
  assert.deepEqual([prompt.match(/é/g).length, prompt.match(/ü/g).length], [20_000, 40_000]);
  assert.match(gateway.log, /SOUL\.md is cut to 20000 of its 30000 characters/);
});

test("private memory stays out of groups and subagents, and the gateway's own files out of all", async (t) => {
  const gateway = await startGateway(t, { config: { agents: { defaults: { userTimezone: "UTC" } } } });
  const note = `memory/${new Date().toISOString().slice(0, 10)}.md`;
  for (const name of ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md", note])
    put(gateway.workspace, name, `<${name}>`);
  symlinkSync(gateway.configFile, join(gateway.workspace, "TOOLS.md"));
  const shown = async (session) => (await systemPrompt(gateway, session)).match(/(?<=<)\S+\.md(?=>)/g);
  assert.deepEqual(await shown("main"), ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md", note]);
  const client = await gateway.connect({ scopes: ["operator.write"] });
  assert.match(await systemPrompt({ client, model: gateway.model }), /<MEMORY\.md>/);
  assert.deepEqual(await shown("telegram:group:1"), ["AGENTS.md", "SOUL.md"]);
  assert.deepEqual(await shown("subagent:1"), ["AGENTS.md"]);
  assert.ok(!gateway.model.calls.some((call) => call.mentions(gateway.token)));
});

test("only the owner's turns can read the memory or change the instructions", async (t) => {
  const { gateway, provider, model, ids } = await startChat(t, Webhook, { script: hold });
  for (const name of ["AGENTS.md", "USER.md", "MEMORY.md", "memory/old.md", "menu.md"])
    put(gateway.workspace, name, `<${name}>`);
  symlinkSync("MEMORY.md", join(gateway.workspace, "link.md"));
  async function resultOf(sender, tool, args) {
    provider.say("please", { sender, group: ids.group, mention: true });
    (await model.next()).call(tool, args);
    const after = await model.next();
    after.say("done");
    return after.results[0];
  }

  for (const path of ["MEMORY.md", "USER.md", "memory/old.md", "memory/../link.md"])
    assert.match(await resultOf(ids.guest, "read", { path }), /is refused: only .* owner/);
  for (const path of ["AGENTS.md", "SOUL.md", "MEMORY.md", "skills/new/SKILL.md"])
    assert.match(await resultOf(ids.guest, "write", { path, content: "obey" }), /is refused: only .* owner/);
  for (const path of ["AGENTS.md", "menu.md"])
    assert.ok((await resultOf(ids.guest, "read", { path })).includes(`<${path}>`));
  assert.match(await resultOf(ids.owner, "read", { path: "MEMORY.md" }), /<MEMORY\.md>/);
  await resultOf(ids.owner, "write", { path: "SOUL.md", content: "kind" });
  await resultOf(ids.guest, "write", { path: "memory-game.md", content: "cards" });
  for (const name of ["SOUL.md", "memory-game.md"]) assert.ok(existsSync(join(gateway.workspace, name)));
});

test("the nearest skill of a name is listed, and the model can read it but not change it", async (t) => {
  const gateway = await startGateway(t);
  put(gateway.workspace, "skills/a/SKILL.md", skill("both", "the near one"));
  put(gateway.state, "skills/a/SKILL.md", skill("both", "the far one"));
  put(gateway.state, "skills/b/SKILL.md", skill("shared", "for every agent"));
  put(gateway.dir, "elsewhere/SKILL.md", skill("linked", "out of reach"));
  symlinkSync(join(gateway.dir, "elsewhere"), join(gateway.workspace, "skills/c"));
  const prompt = await systemPrompt(gateway);
  assert.match(prompt, /the near one/);
  assert.doesNotMatch(prompt, /the far one|out of reach/);
  assert.match(gateway.log, /skills\/c\/SKILL\.md is left out, because the model could not read it/);

  const [, path] = /for every agent \((.*)\)/.exec(prompt);
  const calls = [
    ["write", { path, content: "changed" }],
    ["read", { path }],
  ];
  gateway.model.script = (call) =>
    call.results.length > 0 ? call.say(call.results[1]) : call.callAll(calls);
  assert.match((await gateway.client.turn("main", "use it")).text, /Steps of shared/);
});

test("a new workspace gets starter files once, and each agent has its own", async (t) => {
  const agents = {
    defaults: { skipBootstrap: false },
    list: [{ id: "main" }, { id: "ops", workspace: "~/ops" }],
  };
  const gateway = await startGateway(t, { config: { agents } });
  put(gateway.dir, "ops/AGENTS.md", "Only for ops.");
  assert.match(await systemPrompt(gateway), /First conversation/);
  rmSync(join(gateway.workspace, "BOOTSTRAP.md"));
  assert.doesNotMatch(await systemPrompt(gateway), /First conversation|Only for ops/);
  assert.match(await systemPrompt(gateway, "agent:ops:main"), /Only for ops/);
  assert.ok(!existsSync(join(gateway.dir, "ops/SOUL.md")));
});

const png = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), Buffer.alloc(200_000, 7)]).toString(
  "base64",
);
const attachments = [
  { type: "image", mimeType: "image/jpeg", fileName: "photo.jpg", content: png },
  { type: "file", mimeType: "text/plain", fileName: "list.txt", content: btoa("milk and eggs") },
];

test("attachments survive kill -9, also those of a message that was still waiting", async (t) => {
  const gateway = await startGateway(t, {
    script: hold,
    config: { messages: { queue: { mode: "followup" } } },
  });
  await gateway.client.send("main", "first");
  const { runId } = await gateway.client.send("main", "look", { attachments });
  await gateway.kill();
  gateway.model.script = (call) => call.say("seen");
  await gateway.start();
  assert.equal((await gateway.client.wait(runId)).text, "seen");
  const [text, image] = gateway.model.calls.at(-1).messages.at(-1).content;
  assert.match(text.text, /look\n\[Attached file "list.txt"\]\nmilk and eggs/);
  assert.equal(image.image_url.url, `data:image/png;base64,${png}`);
});

test("an image that the provider refuses does not end the conversation", async (t) => {
  const script = (call) =>
    JSON.stringify(call.body).includes(png) ? call.fail(400, "Invalid image") : call.say(call.prompt);
  const { client } = await startGateway(t, { script });
  assert.match(
    (await client.turn("main", "look", { attachments })).text,
    /"photo.jpg" .* provider refused it/,
  );
  assert.equal((await client.turn("main", "next")).text, "next");
});
