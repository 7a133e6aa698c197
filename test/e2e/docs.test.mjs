import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Gateway } from "./support/gateway.mjs";

const read = (file) => readFileSync(file, "utf8");
const prose = (page) => read(page).replaceAll(/^```.*?^```/gms, "");
const filesIn = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .filter((file) => pattern.test(file))
    .map((file) => join(folder, file));
const PAGES = ["README.md", "CHANGELOG.md", ...filesIn("docs", /\.md$/)];
const anchorsOf = (page) =>
  prose(page)
    .match(/^#+ .*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/^#+ |[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

test("each test that stands beside a guarantee exists", () => {
  const sources = filesIn("test", /test\.(cpp|mjs)$/)
    .map(read)
    .join("\n");
  const rows = read("docs/recovery.md").match(/^\| (?!Guarantee).*/gm);
  const cited = rows.flatMap((row) => row.split("|")[2].match(/`[^`]+`/g)).map((name) => name.slice(1, -1));
  assert.deepEqual(
    cited.filter((name) => !sources.includes(name)),
    [],
  );
});

test("each link between pages leads somewhere, and the README lists every page", () => {
  for (const page of PAGES)
    for (const [, path, anchor] of prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(target), `${page} links to ${target}`);
      if (anchor) assert.ok(anchorsOf(target).includes(anchor), `${page} links to ${target}#${anchor}`);
    }
  for (const page of readdirSync("docs").filter((file) => file.endsWith(".md")))
    assert.ok(read("README.md").includes(`docs/${page}`), `the README does not list ${page}`);
});

test("each whole config in the manual is valid, and has no key that is passed over", async (t) => {
  const gateway = await Gateway.create();
  t.after(() => gateway.dispose());
  const examples = PAGES.flatMap((page) =>
    [...read(page).matchAll(/^ *```json5\n( *\{.*?)```/gms)].map(([, text]) => ({ page, text })),
  );
  assert.ok(examples.length > 10);
  for (const { page, text } of examples) {
    writeFileSync(gateway.configFile, text);
    const env = Object.fromEntries(
      [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, "x".repeat(32)]),
    );
    const { status, stderr } = await gateway.cli(["config", "validate"], { env });
    assert.deepEqual({ status, stderr }, { status: 0, stderr: "" }, `${page}: ${text}\n${stderr}`);
  }
});
