// node test/bench/main.mjs [--seed N] [--quick] [NAME...]
//
// Each file in cases/ exports `async function run(bench)`, which returns the rows of a table.
import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { BINARY } from "../e2e/support/gateway.mjs";
import { Bench } from "./bench.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: "string", default: String(randomInt(1, 2 ** 31 - 1)) },
    quick: { type: "boolean", default: false },
  },
});
const known = readdirSync(new URL("cases", import.meta.url)).map((file) => file.replace(/\.mjs$/, ""));
const unknown = positionals.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`No such benchmark: ${unknown.join(", ")}. There are: ${known.join(", ")}.`);
  process.exit(64);
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${BINARY}, seed ${values.seed}`);
console.log(
  `${availableParallelism()} x ${cpus()[0].model}, ${memory}, Linux ${release()}, Node ${process.version}`,
);

const rounded = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;

for (const name of positionals.length > 0 ? positionals : known) {
  console.log(`\n${name}`);
  const bench = new Bench(Number(values.seed), values.quick);
  try {
    const rows = await (await import(`./cases/${name}.mjs`)).run(bench);
    console.table(
      rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, rounded(value)]))),
    );
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    await bench.dispose();
  }
}
