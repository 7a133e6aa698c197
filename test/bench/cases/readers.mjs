// One session's turns while nothing else happens, during long history queries, and during backups.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { inParallel } from "../bench.mjs";
import { steadyLoad } from "../load.mjs";

export async function run(bench) {
  const gateway = await bench.gateway();
  const messages = bench.size(10_000);
  await inParallel(messages / 2, 16, () => gateway.client.turn("long", "/status"));
  await inParallel(bench.size(10_000), 64, (index) => gateway.client.turn(`s${index}`, bench.text(1000)));
  const copy = join(gateway.dir, "backup");
  // Other processes do the reading, or this one's parsing would count as the gateway's delay.
  const program = (name, ...words) => promisify(execFile)(name, words, { env: gateway.env });
  const history = JSON.stringify({ sessionKey: "long", limit: messages });
  const readers = {
    nothing: undefined,
    [`history of ${messages} messages`]: () =>
      program(
        "sh",
        "-c",
        '"$0" gateway call chat.history --json --params "$1" >/dev/null',
        gateway.binary,
        history,
      ),
    "a backup": async () => {
      await program(gateway.binary, "backup", copy);
      await program("rm", "-r", copy);
    },
  };
  const rows = [];
  for (const [meanwhile, read] of Object.entries(readers)) {
    let [reading, reads] = [Boolean(read), 0];
    const loop = (async () => {
      for (; reading; reads++) await read();
    })();
    const turn = (session, message) => gateway.client.turn(session, message);
    const figures = await steadyLoad({
      turn,
      message: bench.text(200),
      sessions: 1,
      turns: bench.size(2000),
    });
    reading = false;
    await loop;
    rows.push({ meanwhile, reads, ...figures });
  }
  return rows;
}
