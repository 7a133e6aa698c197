// The gateway's memory and processor time against how much a command prints.
import assert from "node:assert/strict";
import { obey, UNRESTRICTED, use } from "../../e2e/support/tools.mjs";
import { cpuMs, elapsedMs, residentMb } from "../bench.mjs";

export async function run(bench) {
  const gateway = await bench.gateway({ config: UNRESTRICTED, script: obey });
  const rows = [];
  for (const bytes of [1e6, 1e6, bench.size(1e9)]) {
    const command = `yes '${bench.text(60)}' | head -c ${bytes}`;
    const cpuBefore = cpuMs(gateway);
    const ms = await elapsedMs(async () =>
      assert.match(await use(gateway, "exec", { command }, `s${rows.length}`), /bytes of output left out/),
    );
    rows.push({
      "printed MB": bytes / 1e6,
      ms,
      "gateway CPU ms": cpuMs(gateway) - cpuBefore,
      "resident MB": residentMb(gateway),
    });
  }
  // The first round only warms up.
  return rows
    .slice(1)
    .map((row) => ({ ...row, "memory ratio": row["resident MB"] / rows[1]["resident MB"] }));
}
