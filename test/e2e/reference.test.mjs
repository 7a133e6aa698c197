// The completions, in the real shells, and the man page.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { BINARY, until } from "./support/gateway.mjs";

const home = mkdtempSync(join(tmpdir(), "holdfast-shells-"));
after(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8" }, encoding: "utf8" };
const run = (program, ...args) => execFileSync(program, args, options);
const save = (shell, name) => writeFileSync(join(home, name), run(BINARY, "completion", shell));

/** What is typed, and the one word that completes it. */
const CASES = [
  ["holdfast gatew", "gateway"],
  ["holdfast gateway unin", "uninstall"],
  ["holdfast --config cron gateway unin", "uninstall"],
  ["holdfast gateway restart --wait 5s --fo", "--force"],
  ["holdfast agent --message chat --att", "--attach"],
  ["holdfast cron add --conf", "--config"],
];

test("bash completes commands and options", () => {
  save("bash", "script.bash");
  const script = `. ./script.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _holdfast; echo "\${COMPREPLY[*]}"`;
  for (const [line, word] of [...CASES, ["holdfast --config gatew", ""], ["holdfast chat --att", ""]])
    assert.equal(run("bash", "-c", script, "-", ...line.split(" ")).trim(), word, line);
});

test("fish completes commands and options", () => {
  save("fish", "script.fish");
  const script = "source script.fish; complete -C $argv[1]";
  for (const [line, word] of CASES)
    assert.match(run("fish", "--no-config", "-c", script, line), new RegExp(`^${word}\t.+\n$`), line);
});

test("zsh completes commands and options at its prompt", async (t) => {
  save("zsh", "_holdfast");
  const setUp =
    'fpath=($HOME $fpath); autoload compinit; compinit -u -D; holdfast() { echo "ran: holdfast $*." }';
  writeFileSync(join(home, ".zshrc"), `${setUp}; PS1='ready> '`);
  const shell = spawn("script", ["-qec", "zsh -d -i", "/dev/null"], {
    ...options,
    env: { ...options.env, TERM: "vt100" },
  });
  t.after(() => shell.kill());
  let screen = "";
  shell.stdout.on("data", (text) => {
    screen += text;
  });
  for (const [line, word] of CASES) {
    // The line editor has the terminal once it has switched bracketed paste on.
    await until(() => /ready> .*\[\?2004h/s.test(screen.split("ran: ").at(-1)));
    screen = "";
    shell.stdin.write(`${line}\t\r`);
    const [, ran] = await until(() => /ran: (.*)\./.exec(screen));
    assert.equal(ran, line.replace(/\S+$/, word));
  }
});

test("the man page renders cleanly, with every command and option of the help", () => {
  writeFileSync(join(home, "holdfast.1"), run(BINARY, "manual"));
  const env = { ...options.env, MANWIDTH: "200" };
  const { stdout: page, stderr } = spawnSync("man", ["--warnings", "-l", "holdfast.1"], { ...options, env });
  assert.equal(stderr, "");
  const listed = (help) =>
    [...(help.split("Subcommands:")[1] ?? "").matchAll(/^ {2}(\S+)/gm)].map(([, w]) => w);
  const nouns = listed(run(BINARY, "--help"));
  assert.ok(nouns.includes("gateway"));
  for (const noun of nouns) {
    const help = run(BINARY, noun, "--help");
    const verbs = listed(help).map((verb) => `holdfast ${noun} ${verb}`);
    for (const text of [`holdfast ${noun}`, ...verbs, ...help.match(/--[a-z-]+/g)])
      assert.ok(page.includes(text), text);
  }
});
