// The command line, from exec to exit, on a small and a large input.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { times } from "../../e2e/support/gateway.mjs";
import { elapsedMs, inParallel, medianMs } from "../bench.mjs";

function openclawFolder(bench, folder, conversations) {
  const sessions = join(folder, "agents/main/sessions");
  mkdirSync(sessions, { recursive: true });
  const index = {};
  for (const id of times(conversations, (number) => `imported${number}`)) {
    index[`agent:main:${id}`] = { sessionId: id };
    const events = times(20, (at) => ({
      type: "message",
      id: `e${at}`,
      parentId: at > 0 ? `e${at - 1}` : null,
      message: { role: at % 2 ? "assistant" : "user", content: [{ type: "text", text: bench.text(200) }] },
    }));
    writeFileSync(join(sessions, `${id}.jsonl`), events.map((event) => JSON.stringify(event)).join("\n"));
  }
  writeFileSync(join(sessions, "sessions.json"), JSON.stringify(index));
  writeFileSync(join(folder, "openclaw.json"), "{}");
  return folder;
}

export async function run(bench) {
  const rows = [];
  for (const scale of [1, bench.size(100)]) {
    let steps = scale;
    const gateway = await bench.gateway({
      script: (call) => (steps-- > 0 ? call.call("ls", {}) : call.say("done")),
    });
    const cli = async (...words) => {
      const { status, stderr } = await gateway.cli(words);
      assert.equal(status, 0, stderr);
    };
    const { runId } = await gateway.client.turn("traced", "go");
    const job = { schedule: { at: "1w" }, payload: { message: bench.text(200) } };
    await inParallel(10 * scale, 32, () => gateway.client.request("cron.add", job));
    const source = openclawFolder(bench, join(gateway.dir, "openclaw"), 10 * scale);
    let session = 0;
    rows.push({
      scale,
      "agent, 1 KB each ms": await medianMs(9, () =>
        cli("agent", "--session", `s${session++}`, "--message", bench.text(1000 * scale)),
      ),
      "trace, 1 tool call each ms": await medianMs(9, () => cli("trace", runId)),
      "cron list, 10 jobs each ms": await medianMs(9, () => cli("cron", "list")),
      "import, 200 messages each ms": await elapsedMs(() => cli("import", "openclaw", source)),
    });
    assert.equal((await gateway.client.history("imported0")).length, 20);
  }
  return rows;
}
