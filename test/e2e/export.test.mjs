import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import MarkdownIt from "markdown-it";
import { startGateway, times } from "./support/gateway.mjs";
import { under } from "./support/state.mjs";
import { obey, UNRESTRICTED, use } from "./support/tools.mjs";

test("an export has every transcript, with tool calls and attachments, with or without a gateway", async (t) => {
  const gateway = await startGateway(t, { config: UNRESTRICTED, script: obey });
  const attachments = [{ fileName: "a.txt", mimeType: "text/plain", content: btoa("attached") }];
  await gateway.client.turn("main", "look", { attachments });
  await use(gateway, "exec", { command: "echo out" });
  await gateway.client.request("sessions.reset", { key: "main" });
  const later = times(40, (index) => `message ${index}`);
  for (const text of later) await gateway.client.turn("main", text);

  const exported = await gateway.cliJson(["sessions", "export", "main"]);
  const [closed, current] = exported.transcripts;
  assert.deepEqual(
    [exported.key, "closedAt" in closed, "closedAt" in current],
    ["agent:main:main", true, false],
  );
  assert.deepEqual(
    closed.messages.map(({ role, content }) => `${role}: ${content.map(({ type }) => type)}`),
    [
      "user: text,attachment",
      "assistant: text",
      "user: text",
      "assistant: toolCall",
      "tool: toolResult",
      "assistant: text",
    ],
  );
  assert.equal(readFileSync(closed.messages[0].content[1].path, "utf8"), "attached");
  assert.deepEqual(
    current.messages.filter(({ role }) => role === "user").map(({ content }) => content[0].text),
    later,
  );

  await gateway.stop();
  const { stdout } = await gateway.cli(["sessions", "export", "main"]);
  assert.match(
    stdout,
    /^# Session.*## Transcript closed.*Attachment `a.txt`.*Calls `exec`.*echo out.*Result of `exec`.*## Current transcript.*message 39/s,
  );
  const failure = async (...words) => (await gateway.cli(["sessions", "export", ...words])).stderr;
  assert.match(await failure("other"), /no session agent:main:other/);
  assert.match(await failure("main", "--format", "pdf"), /markdown or json/);
  assert.match(await under(gateway, ">/dev/full", () => failure("main")), /No space left/);
});

test("no text breaks out of an export's Markdown", async (t) => {
  const gateway = await startGateway(t, { script: (call) => call.say("ok") });
  const hostile = [
    "```\n# forged\n<script>x</script>",
    "`````\n~~~\n### User\n![](x)",
    "``\u0007`\r# a\r\n``\u0007`\n# b",
  ];
  const label = "`` <b>x</b>\n# [a](b) `";
  await gateway.client.request("sessions.patch", { key: "main", label });
  const attachments = [{ fileName: label, mimeType: "text/`<i>", content: btoa("x") }];
  for (const text of hostile) await gateway.client.turn("main", text, { attachments });

  const { stdout } = await gateway.cli(["sessions", "export", "main"]);
  const tokens = new MarkdownIt({ html: true }).parse(stdout, {}).flatMap((token) => token.children ?? token);
  const ofType = (wanted) => tokens.filter(({ type }) => type === wanted).map(({ content }) => content);
  assert.deepEqual(
    new Set(tokens.map(({ type }) => type.replace(/_(open|close)$/, ""))),
    new Set(["heading", "paragraph", "text", "code_inline", "fence"]),
  );
  assert.equal(ofType("heading_open").length, 2 + 2 * hostile.length);
  assert.deepEqual(
    ofType("fence"),
    hostile.flatMap((text) => [`${text.replaceAll("\u0007", "").replaceAll("\r", "")}\n`, "ok\n"]),
  );
});
