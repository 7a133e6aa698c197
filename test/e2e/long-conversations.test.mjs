// Compaction, queue modes and a turn's own options, on the real binary and across kill -9.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { hold, startGateway, textOf, times } from "./support/gateway.mjs";

const withModels = (...models) => ({ models: { providers: { mock: { models } } } });
const asksForSummary = (call) => call.prompt.includes("Summarize the conversation above");
const sizeOf = (call) => JSON.stringify(call.messages).length;
const OVERFLOW = "This model's maximum context length is 32768 tokens.";

/** Five exchanges, which with `LAST` no longer fit. `summarize` gets each request for a summary. */
async function nearlyFull(t, summarize) {
  const gateway = await startGateway(t, {
    config: withModels({ id: "scripted", contextWindow: 16_000 }),
    script: (call) => (asksForSummary(call) ? summarize(call) : call.say("noted")),
  });
  for (const text of EARLIER) await gateway.client.turn("main", text);
  assert.equal(gateway.model.calls.length, EARLIER.length);
  return gateway;
}
const EARLIER = times(5, (index) => `fact ${index} `.padEnd(7000, "word "));
const LAST = "question ".padEnd(17_000, "word ");

async function assertHistoryIsWhole(gateway, texts) {
  const said = (await gateway.client.history("main")).filter((message) => message.role === "user");
  assert.deepEqual(said.map(textOf), texts);
}

describe("compaction", { concurrency: 2 }, () => {
  test("a summary replaces the oldest messages before the window is full, also after a crash", async (t) => {
    const gateway = await nearlyFull(t, (call) => call.say("THE GIST"));
    assert.equal((await gateway.client.turn("main", LAST)).text, "noted");
    const [request, answered] = gateway.model.calls.slice(EARLIER.length);
    assert(asksForSummary(request));
    assert.deepEqual(request.toolNames, []);
    for (const text of EARLIER)
      assert(request.mentions(text), `the summary is made from all of ${text.slice(0, 6)}`);
    assert(answered.mentions("THE GIST") && answered.mentions(LAST) && !answered.mentions("fact 0"));
    assert.doesNotMatch(JSON.stringify(gateway.client.events("chat")), /THE GIST/);

    await gateway.crash();
    await gateway.client.turn("main", "more");
    assert.deepEqual(gateway.model.calls.at(-1).texts("user"), [...answered.texts("user"), "more"]);
    await assertHistoryIsWhole(gateway, [...EARLIER, LAST, "more"]);
  });

  test("four large tool results that overflow together are sent again smaller and still paired", async (t) => {
    const files = times(4, (index) => `${index}.txt`);
    const gateway = await startGateway(t, {
      script: (call) => {
        if (sizeOf(call) > 120_000) call.fail(400, OVERFLOW);
        else if (asksForSummary(call)) call.say("THE GIST");
        else if (call.results.length > 0) call.say(`read ${call.results.length}`);
        else call.callAll(files.map((path) => ["read", { path }]));
      },
    });
    for (const name of files)
      writeFileSync(join(gateway.workspace, name), `${name.padEnd(99, "x")}\n`.repeat(600));
    assert.equal((await gateway.client.turn("main", "read them")).text, "read 4");

    const [refused, accepted] = [gateway.model.calls[1], gateway.model.calls.at(-1)];
    assert(sizeOf(refused) > 120_000 && sizeOf(accepted) < sizeOf(refused));
    assert.deepEqual(
      accepted.results.map((text) => text.slice(0, 5)),
      files,
    );
    const stored = (await gateway.client.history("main")).filter((message) => message.role === "toolResult");
    // The history has them as they finished.
    assert.deepEqual(stored.map(textOf).sort(), refused.results);
  });

  test("a message that can never fit fails with the provider's reason, and the next one is answered", async (t) => {
    const gateway = await startGateway(t, {
      script: (call) => (sizeOf(call) > 40_000 ? call.fail(400, OVERFLOW) : call.say("fine")),
    });
    const end = await gateway.client.turn("main", "word ".repeat(20_000));
    assert.equal(end.state, "error");
    assert.match(end.text, /maximum context length/);
    assert.equal((await gateway.client.turn("main", "hello")).text, "fine");
  });

  test("when no summary can be had, the turn is still answered and the history is whole", async (t) => {
    const gateway = await nearlyFull(t, (call) => call.fail(400, "no summaries today"));
    assert.equal((await gateway.client.turn("main", LAST)).text, "noted");
    const answered = gateway.model.calls.at(-1);
    assert(answered.mentions("left out") && answered.mentions(LAST) && !answered.mentions("fact 0"));
    assert.match((await gateway.client.turn("main", "/compact")).text, /could not be compacted/);
    assert.equal((await gateway.client.turn("main", "more")).text, "noted");
    await assertHistoryIsWhole(gateway, [...EARLIER, LAST, "/compact", "more"]);
  });

  test("a compaction that is killed is made again, and half a summary is never used", async (t) => {
    const gateway = await nearlyFull(t, hold);
    for (const _ of EARLIER) await gateway.model.next();
    const { runId } = await gateway.client.send("main", LAST);
    const killed = await gateway.model.next();
    killed.stream("HALF A GIST");
    await gateway.crash();

    const again = await gateway.model.next();
    assert(asksForSummary(killed) && asksForSummary(again));
    again.say("THE WHOLE GIST");
    assert.equal((await gateway.client.wait(runId)).text, "noted");
    const answered = gateway.model.calls.at(-1);
    assert(answered.mentions("THE WHOLE GIST") && answered.mentions(LAST) && !answered.mentions("HALF"));
    await assertHistoryIsWhole(gateway, [...EARLIER, LAST]);
  });

  test("/compact is finished after kill -9", async (t) => {
    const gateway = await startGateway(t);
    await gateway.client.turn("main", "an old fact");
    await gateway.model.next();
    gateway.model.script = hold;
    const { runId } = await gateway.client.send("main", "/compact");
    await gateway.model.next();
    await gateway.crash();
    (await gateway.model.next()).say("THE GIST");
    assert.equal((await gateway.client.wait(runId)).text, "The conversation was compacted.");
    await gateway.client.send("main", "more");
    const next = await gateway.model.next();
    assert(next.mentions("THE GIST") && !next.texts("user").includes("an old fact"));
  });
});

describe("across kill -9", { concurrency: 2 }, () => {
  /** The first message's turn is at the model when the others arrive. */
  async function busy(t, [first, ...others], { config, params } = {}) {
    const gateway = await startGateway(t, { script: hold, config });
    const runs = [(await gateway.client.send("main", first)).runId];
    await gateway.model.next();
    for (const text of others) runs.push((await gateway.client.send("main", text, params)).runId);
    return { gateway, runs };
  }

  test("a steering message joins the resumed turn once", async (t) => {
    const { gateway, runs } = await busy(t, ["paint it", "in blue"], { params: { queueMode: "steer" } });
    await gateway.crash();
    assert.deepEqual((await gateway.model.next()).texts("user"), ["paint it", "in blue"]);
    await gateway.crash();
    const resumed = await gateway.model.next();
    assert.deepEqual(resumed.texts("user"), ["paint it", "in blue"]);
    resumed.say("it is blue");
    const { text, mergedInto } = await gateway.client.wait(runs[1]);
    assert.deepEqual([text, mergedInto], ["it is blue", runs[0]]);
    assert.deepEqual(await gateway.client.transcript("main"), [
      "user: paint it",
      "user: in blue",
      "assistant: it is blue",
    ]);
  });

  test("collected messages get one answer after the resumed turn's", async (t) => {
    const { gateway, runs } = await busy(t, ["one", "two", "three"], {
      config: { messages: { queue: { mode: "collect" } } },
    });
    await gateway.crash();
    const resumed = await gateway.model.next();
    assert.deepEqual(resumed.texts("user"), ["one"]);
    resumed.say("first");
    (await gateway.model.next()).say("both");
    const { text, mergedInto } = await gateway.client.wait(runs[2]);
    assert.deepEqual([text, mergedInto], ["both", runs[1]]);
    assert.deepEqual(await gateway.client.transcript("main"), [
      "user: one",
      "assistant: first",
      "user: two",
      "user: three",
      "assistant: both",
    ]);
  });

  test("an interrupted turn stays aborted, and the one that replaced it is resumed", async (t) => {
    const { gateway, runs } = await busy(t, ["go left", "/queue interrupt", "go right"]);
    await gateway.model.next();
    await gateway.crash();
    const resumed = await gateway.model.next();
    assert.equal(resumed.prompt, "go right");
    resumed.say("went right");
    const ends = await Promise.all(runs.map((run) => gateway.client.wait(run)));
    assert.deepEqual(
      ends.map((end) => end.outcome),
      ["aborted", "answered", "answered"],
    );
    assert.equal((await gateway.client.turn("main", "/queue")).text, "Queue mode: interrupt");
    assert.equal(gateway.model.calls.length, 3);
  });

  test("a running and a waiting turn each keep their own options, and the next has none", async (t) => {
    const gateway = await startGateway(t, {
      script: hold,
      config: withModels(
        { id: "scripted" },
        { id: "deep", reasoning: true },
        { id: "quick", reasoning: true },
      ),
    });
    await gateway.client.send("main", "one", {
      model: "mock/deep",
      thinking: "high",
      extraSystemPrompt: "STYLE-A",
    });
    await gateway.client.send("main", "two", {
      model: "mock/quick",
      thinking: "low",
      extraSystemPrompt: "STYLE-B",
    });
    await gateway.client.send("main", "three");
    await gateway.model.next();
    await gateway.crash();
    for (const expected of [
      ["one", "deep", "high", ["STYLE-A"]],
      ["two", "quick", "low", ["STYLE-B"]],
      ["three", "scripted", undefined, null],
    ]) {
      const call = await gateway.model.next();
      const { model, reasoning_effort } = call.body;
      assert.deepEqual(
        [call.prompt, model, reasoning_effort, call.texts("system")[0].match(/STYLE-./g)],
        expected,
      );
      call.say("done");
    }
  });
});
