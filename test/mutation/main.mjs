// Shows that the tests can fail: each deliberate fault, alone in a scratch copy, must be caught.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** Each is [what is wrong, file, code, its replacement, the simulation tests to run]. */
const MUTANTS = [
  [
    "acknowledge before the commit",
    "actors/journal/actor.cpp",
    "waiters_.push_back({std::move(next.content.then),",
    "next.content.then({}); waiters_.push_back({[](const verdict&) {},",
    "*conversation*",
  ],
  [
    "a replacement loads before its predecessor's commit",
    "actors/journal/actor.cpp",
    " || earlier.author == read.reader",
    "",
    "*journal*",
  ],
  ["a dropped sync", "persistence/store.cpp", "synchronous = FULL", "synchronous = OFF", "*conversation*"],
  ["an uncharged attempt", "actors/session/recovery.cpp", "++turn.attempts;", "", "*conversation*"],
  [
    "no refund at a clean shutdown",
    "actors/session/recovery.cpp",
    "--s.state.turn->attempts;",
    "{}",
    "*drain*",
  ],
  [
    "boot overlooks running turns",
    "persistence/queries/sessions.cpp",
    "outcome IS NULL UNION",
    "stage = 'queued' UNION",
    "*conversation*",
  ],
  [
    "no intent before a tool runs",
    "actors/session/tool_calls.cpp",
    "set_stage(s, call, call_stage::started);",
    "call.row.stage = call_stage::started;",
    "*tool_calls*",
  ],
  [
    "an opaque call is run again",
    "actors/session/recovery.cpp",
    "call.row.effect == effect_class::opaque",
    "call.row.name.empty()",
    "*tool_calls*",
  ],
  [
    "a command is run again, not settled",
    "actors/session/tool_calls.cpp",
    "checkable ? tool_operation::settle : tool_operation::run",
    "tool_operation::run",
    "*tool_calls*",
  ],
  [
    "an abort forgets its command",
    "actors/session/recovery.cpp",
    "for (const auto& call : state.releasing) release_traces(s, call);",
    "",
    "*abort*",
  ],
  [
    "a hand-off wakes nobody",
    "actors/journal/actor.cpp",
    "if (!verdicts[index]) wake_receivers",
    "if (verdicts[index]) wake_receivers",
    "*subagents*",
  ],
  [
    "a sentinel runs before the restart",
    "actors/session/restarts.cpp",
    "s.act(\n      stop_order{.cause = sentinel",
    "if (s.handed_off) s.act(stop_order{.cause = sentinel",
    "*restart*",
  ],
  [
    "no intent before a chat send",
    "actors/outbox/rules.cpp",
    "chunk.first_tried_at = next.now;\n    next.write(put(chunk));",
    "auto unsent = chunk; unsent.stage = chunk_stage::unsent; chunk.first_tried_at = next.now; next.write(put(unsent));",
    "*chunks*",
  ],
  [
    "a send in doubt is repeated",
    "actors/outbox/rules.cpp",
    "cleared.settled_by == settling::same_key && key_holds",
    "key_holds || next.lease",
    "*chunks*",
  ],
  [
    "a failed commit is acknowledged",
    "actors/journal/actor.cpp",
    "return retry_later(fault.what());",
    "for (auto& waiter : std::exchange(waiters_, {})) { waiter.then({}); } appends_.clear(); return retry_later(fault.what());",
    "*storage*",
  ],
];

const copy = resolve("build/mutants");
const tracked = execFileSync("git", ["ls-files", "-co", "--exclude-standard"], { encoding: "utf8" }).split(
  "\n",
);
for (const folder of new Set(tracked.filter((file) => file.includes("/")).map((file) => file.split("/")[0])))
  rmSync(join(copy, folder), { recursive: true, force: true });
for (const file of tracked.filter(existsSync)) cpSync(file, join(copy, file));

const inCopy = (program, ...words) => execFileSync(program, words, { cwd: copy, encoding: "utf8" });
function passes(filter) {
  inCopy("ninja", "-C", "build/debug", "simulation_test");
  const words = [`--gtest_filter=${filter}`, "--gtest_fail_fast"];
  return spawnSync(join(copy, "build/debug/test/simulation_test"), words, { stdio: "ignore" }).status === 0;
}

inCopy("cmake", "--preset", "debug");
if (!passes([...new Set(MUTANTS.map((mutant) => mutant[4]))].join(":")))
  throw new Error("the tests fail without any fault");

let survivors = 0;
for (const [name, file, code, replacement, filter] of MUTANTS) {
  const original = readFileSync(file, "utf8");
  if (original.split(code).length !== 2) throw new Error(`${file} does not hold exactly one: ${code}`);
  writeFileSync(join(copy, file), original.replace(code, replacement));
  const survived = passes(filter);
  writeFileSync(join(copy, file), original);
  survivors += Number(survived);
  console.log(`${survived ? "SURVIVED" : "caught  "}  ${name}`);
}
console.log(`${MUTANTS.length - survivors} of ${MUTANTS.length} faults were caught.`);
process.exitCode = Number(survivors > 0);
