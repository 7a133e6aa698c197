// Builds the packages in a clone of the last commit, and tries each way to install them once the clone has gone.
// dpkg installs into a scratch root, so this machine's packages stay as they are.
// HOLDFAST_CLONE names an empty folder to clone into: with the same one each time, the compiler cache serves.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { startGateway, until } from "../e2e/support/gateway.mjs";
import { fileText, gate, obey, open, order, UNRESTRICTED } from "../e2e/support/tools.mjs";

const work = mkdtempSync("/var/tmp/holdfast-package-");
const [root, prefix] = [join(work, "root"), join(work, "a prefix")];
const installed = join(root, "usr/bin/holdfast");
const packages = {};
const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8" });

function dpkg(...args) {
  const scratch = [`--root=${root}`, `--log=${join(work, "dpkg.log")}`, "--force-not-root,bad-path,depends"];
  return execFileSync("dpkg", [...scratch, ...args], { encoding: "utf8", stdio: "pipe" });
}

before(() => {
  const clone = resolve(process.env.HOLDFAST_CLONE ?? join(work, "clone"));
  run("git", "-c", "advice.detachedHead=false", "clone", "--quiet", pathToFileURL(process.cwd()).href, clone);
  try {
    execFileSync(join(clone, "dev"), ["package"], { stdio: ["ignore", 2, 2] });
    const built = join(clone, "build/release");
    run("cmake", "--install", built, "--component", "Runtime", "--prefix", prefix);
    const version = run(join(built, "holdfast"), "--version").trim().split(" ")[1];
    for (const name of ["holdfast", "holdfast-dev"]) {
      const file = `${name}_${version}_${run("dpkg", "--print-architecture").trim()}.deb`;
      packages[name] = join(work, file);
      copyFileSync(join(built, file), packages[name]);
    }
  } finally {
    for (const name of readdirSync(clone)) rmSync(join(clone, name), { recursive: true });
  }
  mkdirSync(join(root, "var/lib/dpkg"), { recursive: true });
  dpkg("--install", ...Object.values(packages));
});
after(() => rmSync(work, { recursive: true, force: true }));

/** A turn whose command is under way while `interruption` happens. */
async function turnAcross(t, binary, interruption) {
  const gateway = await startGateway(t, { binary, config: UNRESTRICTED, script: obey });
  const command = `echo ran >>runs; ${gate()}; echo finished`;
  const { runId } = await gateway.client.send("main", order(["exec", { command }]));
  await until(() => fileText(gateway, "runs"));
  await interruption(gateway);
  open(gateway);
  assert.match((await gateway.client.wait(runId)).text, /finished/);
  assert.equal(fileText(gateway, "runs"), "ran\n");
  const { findings } = await gateway.cliJson(["doctor", "--offline"]);
  assert.equal(findings.find(({ check }) => check === "machine").level, "ok");
}

test("the installed package runs a turn across kill -9", (t) =>
  turnAcross(t, installed, (gateway) => gateway.crash()));

test("the clone's install prefix runs a turn across kill -9, through a link", async (t) => {
  const link = join(work, "linked");
  symlinkSync(join(prefix, "bin/holdfast"), link);
  await turnAcross(t, link, (gateway) => gateway.crash());
});

test("an upgrade restarts a running gateway in place, and its command runs once", (t) =>
  turnAcross(t, installed, async (gateway) => {
    dpkg("--install", packages.holdfast);
    await until(async () => (await gateway.client.request("status")).phase === "draining");
    assert.match(gateway.log, /draining: an update to version/);
    await gateway.restart({ skipDeferral: true });
    const { pid, boot } = await gateway.client.request("status");
    assert.deepEqual([pid, boot.unclean], [gateway.child.pid, false]);
    assert.equal(run("readlink", `/proc/${pid}/exe`).trim(), installed);
  }));

test("the packages are stripped, hold their documents, and name what they need", () => {
  for (const file of [
    "man/man1/holdfast.1.gz",
    "man/man1/holdfast-runner.1.gz",
    "bash-completion/completions/holdfast",
    "zsh/vendor-completions/_holdfast",
    "fish/vendor_completions.d/holdfast.fish",
    "doc/holdfast/changelog.gz",
    "doc/holdfast/docs/getting-started.md",
    "doc/holdfast/config/holdfast.example.json5",
    "doc/holdfast/config/nginx.conf",
    "doc/holdfast/config/monitoring/alerts.yml",
    "doc/holdfast-dev/copyright",
  ])
    assert.ok(existsSync(join(root, "usr/share", file)), file);
  assert.match(readFileSync(join(root, "usr/share/doc/holdfast/copyright"), "utf8"), /^MIT.*in: preact/s);
  for (const program of readdirSync(join(root, "usr/bin")))
    assert.match(run("file", join(root, "usr/bin", program)), /, stripped/);
  const needs = run("dpkg-deb", "--field", packages.holdfast, "Depends");
  for (const name of ["ca-certificates", "tzdata", "libsqlite3-0", "libjavascriptcoregtk"])
    assert.ok(needs.includes(name), name);
  for (const program of [installed, join(root, "usr/bin/holdfast-script"), join(prefix, "bin/holdfast")])
    assert.match(run("ldd", program), /libstdc\+\+\.so\.6 => .*\/lib\/holdfast\/libstdc/, program);
  // apt can meet every dependency of both.
  run("apt-get", "install", "--simulate", "--allow-downgrades", ...Object.values(packages));
});

test("the example plugin builds against holdfast-dev, and the installed gateway loads it", async (t) => {
  const examples = join(work, "examples");
  const sources = join(root, "usr/share/holdfast/examples");
  run("cmake", "-S", sources, "-B", examples, "-G", "Ninja", `-DCMAKE_PREFIX_PATH=${join(root, "usr")}`);
  run("cmake", "--build", examples, "--target", "notes");
  const notes = { path: join(examples, "notes.so"), config: { folder: work } };
  const gateway = await startGateway(t, { binary: installed, config: { plugins: { entries: { notes } } } });
  assert.equal((await gateway.client.request("status")).plugins[0].name, "notes");
});
