// A steady load of plain turns, for any runtime that has `turn(session, message)`.
import { dirname, join } from "node:path";
import { BINARY } from "../e2e/support/gateway.mjs";
import { elapsedMs, inParallel, percentile } from "./bench.mjs";

const TURNS_PER_SESSION = 20;
let round = 0;

export const nativeProgram = (name) => join(dirname(BINARY), "test", name);

/** Each of `sessions` lanes sends its next message when the last is answered. */
export async function steadyLoad({ turn, message, sessions, turns }) {
  const name = `load${round++}`;
  const samples = [];
  const sent = new Array(sessions).fill(0);
  const totalMs = await elapsedMs(() =>
    inParallel(turns, sessions, async (_, lane) => {
      const session = `${name}-${lane}-${Math.floor(sent[lane]++ / TURNS_PER_SESSION)}`;
      samples.push(await elapsedMs(() => turn(session, message)));
    }),
  );
  return {
    "turns/s": (turns / totalMs) * 1000,
    "p50 ms": percentile(samples, 0.5),
    "p99 ms": percentile(samples, 0.99),
  };
}
