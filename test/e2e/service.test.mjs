// `gateway install` against a stand-in for systemctl, in a user namespace, so no real unit is touched.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, createGateway } from "./support/gateway.mjs";

const read = (file) => (existsSync(file) ? readFileSync(file, "utf8") : "");

const SYSTEMCTL = `#!/bin/sh
cd "$(dirname "$0")"
case "$*" in
*ActiveState*) if [ -e active ]; then echo active; else echo inactive; fi; exit ;;
*FragmentPath*) cat fragment; exit ;;
*" stop "* | "stop "*) rm -f active ;;
*"start "*) : >active ;;
esac
echo "$*" >>orders
`;

async function createMachine(t, { root = false, ...options } = {}) {
  const gateway = await createGateway(t, options);
  const [bin, system] = ["bin", "system"].map((name) => join(gateway.dir, name));
  for (const folder of [bin, system]) mkdirSync(folder);
  writeFileSync(join(bin, "systemctl"), SYSTEMCTL, { mode: 0o755 });
  writeFileSync(join(bin, "fragment"), "\n");
  const bindUnits = ["sh", "-c", 'mount --bind "$0" /etc/systemd/system && exec "$@"', system];
  const account = root ? ["--map-root-user", "--mount", ...bindUnits] : ["--map-user=54321"];
  return {
    gateway,
    bin,
    unit: join(root ? system : join(gateway.dir, ".config/systemd/user"), "holdfast.service"),
    run: (args, { env, program = BINARY } = {}) =>
      spawnSync("unshare", [...account, program, "gateway", ...args], {
        env: { ...gateway.env, PATH: `${bin}:/usr/bin:/bin`, ...env },
        encoding: "utf8",
      }),
    /** What systemctl was told since the last call. */
    orders() {
      const orders = read(join(bin, "orders")).split("\n").slice(0, -1);
      rmSync(join(bin, "orders"), { force: true });
      return orders;
    },
  };
}

/** Has systemd check the unit, and returns its account of what it read. */
function verify(machine, scope) {
  const analyze = (level) =>
    spawnSync("systemd-analyze", [scope, "verify", "--man=no", machine.unit], {
      env: { PATH: process.env.PATH, XDG_RUNTIME_DIR: machine.bin, SYSTEMD_LOG_LEVEL: level },
      encoding: "utf8",
    });
  const { status, stderr } = analyze("warning");
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /holdfast\.service/);
  return analyze("debug").stdout;
}

test("install writes a unit that systemd accepts, repeats harmlessly, and uninstall undoes it", async (t) => {
  const machine = await createMachine(t);
  const { run, unit, orders } = machine;
  const printed = run(["install", "--print"]).stdout;
  assert.deepEqual([existsSync(unit), orders()], [false, []]);

  const first = run(["install"]);
  assert.equal(first.status, 0, first.stderr);
  assert.match(first.stdout, /loginctl enable-linger/);
  assert.equal(read(unit), printed);
  assert.deepEqual(orders(), [`--user enable ${unit}`, "--user start holdfast.service"]);
  const understood = verify(machine, "--user");
  for (const fact of ["Type: notify", "Restart: on-failure", "KillMode: process", "TimeoutStopSec: 6min"])
    assert.ok(understood.includes(fact), fact);
  assert.match(printed, /^RestartPreventExitStatus=78$/m);
  assert.match(understood, /WatchdogSec: 2min/);

  assert.equal(JSON.parse(run(["install", "--json"]).stdout).changed, false);
  assert.equal(orders().at(-1), "--user start holdfast.service");
  assert.equal(JSON.parse(run(["install", "--json"], { env: { TZ: "Asia/Tokyo" } }).stdout).changed, true);
  assert.equal(orders().at(-1), "--user restart holdfast.service");

  assert.equal(run(["uninstall"]).status, 0);
  assert.deepEqual(orders(), [
    "--user stop holdfast.service",
    "--user disable holdfast.service",
    "--user daemon-reload",
  ]);
  assert.ok(!existsSync(unit));
  assert.match(run(["uninstall"]).stdout, /^There is no /);
});

test("root gets a system unit, but not by a slip with sudo", async (t) => {
  const machine = await createMachine(t, { root: true });
  const env = { SUDO_USER: "someone" };
  assert.match(machine.run(["install"], { env }).stderr, /without sudo/);
  assert.ok(!existsSync(machine.unit));
  assert.match(machine.run(["install", "--as-root"], { env }).stdout, /It runs as root/);
  assert.deepEqual(machine.orders(), [
    "enable /etc/systemd/system/holdfast.service",
    "start holdfast.service",
  ]);
  assert.match(verify(machine, "--system"), /After: network-online\.target/);
  assert.match(read(machine.unit), /^WantedBy=multi-user\.target$/m);
});

test("systemd reads odd paths back as they are, or the install is refused", async (t) => {
  const machine = await createMachine(t);
  const { dir } = machine.gateway;
  const state = join(dir, `a "b" 'c' %h $HOME \\n é;\nExecStartPre=/bin/false\\`);
  const program = join(dir, "hold fast %n $USER é");
  symlinkSync(BINARY, program);
  assert.equal(machine.run(["install"], { program, env: { HOLDFAST_STATE_DIR: state } }).status, 0);
  // It also checks that the program exists under the name that it read.
  const understood = verify(machine, "--user");
  assert.ok(understood.includes(`Environment: HOLDFAST_STATE_DIR=${state}\n`), understood);
  assert.doesNotMatch(understood, /-> ExecStartPre/);

  symlinkSync(BINARY, join(dir, "it's"));
  assert.match(machine.run(["install"], { program: join(dir, "it's") }).stderr, /no program with a quote/);
  for (const name of ["../x", "a b", "", "-x"])
    assert.equal(machine.run(["install", `--name=${name}`]).status, 64, name);
});

test("the keys that the config reads reach the service through .env, and never the unit", async (t) => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
  const config = { models: { providers: { mock: { apiKey: "${MOCK_KEY}" } } } };
  const { gateway, run, unit } = await createMachine(t, { config });
  const envFile = join(gateway.state, ".env");
  mkdirSync(gateway.state);
  writeFileSync(envFile, "\uFEFF# mine\r\nOPENAI_API_KEY=secret-newer");
  const env = {
    MOCK_KEY: `secret-it's "#1" \\n $x`,
    OPENAI_API_KEY: "secret-older",
    UNRELATED_TOKEN: "secret-unrelated",
    https_proxy: "http://me:secret-word@127.0.0.1:1",
  };
  const { stdout } = run(["install"], { env });
  assert.match(stdout, /Saved MOCK_KEY in .*https_proxy holds a password.*takes OPENAI_API_KEY from/s);
  assert.doesNotMatch(stdout + read(unit), /secret-/);
  assert.equal(
    read(envFile),
    `\uFEFF# mine\r\nOPENAI_API_KEY=secret-newer\nMOCK_KEY=${JSON.stringify(env.MOCK_KEY)}\n`,
  );
  assert.equal(statSync(envFile).mode & 0o777, 0o600);
  assert.equal(JSON.parse(run(["install", "--json"], { env }).stdout).changed, false);

  const variables = [...read(unit).matchAll(/^Environment="(\w+)=(.*)"$/gm)];
  gateway.env = Object.fromEntries(variables.map(([, name, value]) => [name, value]));
  await gateway.start();
  await gateway.client.turn("main", "hello");
  assert.equal(gateway.model.calls[0].headers.authorization, `Bearer ${env.MOCK_KEY}`);
});

test("a unit that is someone else's, edited, or for another state folder is left alone", async (t) => {
  const { gateway, run, unit, orders, bin } = await createMachine(t);
  const elsewhere = { env: { HOLDFAST_STATE_DIR: join(gateway.dir, "other") } };
  const leftAlone = (file) => {
    const before = read(file);
    orders();
    for (const verb of ["install", "uninstall"])
      assert.ok(run([verb]).stderr.includes(`${file} was written or edited by someone else`));
    assert.deepEqual([read(file), orders()], [before, []]);
  };
  run(["install"]);
  assert.match(run(["install"], elsewhere).stderr, /serves another state folder/);
  assert.match(run(["install", "--name", "second"], elsewhere).stdout, /second\.service/);
  appendFileSync(unit, "Nice=5\n");
  leftAlone(unit);
  rmSync(unit);
  symlinkSync("/dev/null", unit);
  leftAlone(unit);
  rmSync(unit);
  writeFileSync(join(bin, "holdfast.service"), "[Service]\n");
  writeFileSync(join(bin, "fragment"), join(bin, "holdfast.service"));
  leftAlone(join(bin, "holdfast.service"));
});

test("nothing is installed beside a running gateway, with a bad config or without systemd", async (t) => {
  const { gateway, run, unit, bin } = await createMachine(t);
  await gateway.start();
  assert.match(run(["install"]).stderr, /holdfast gateway stop/);
  await gateway.stop();
  writeFileSync(join(bin, "systemctl"), "#!/bin/sh\necho Failed to connect to bus >&2; exit 1");
  assert.match(run(["install"]).stderr, /needs systemd.*Failed to connect to bus.*libpam-systemd/s);
  gateway.configure({ gateway: { port: "none" } });
  assert.equal(run(["install"]).status, 78);
  assert.ok(!existsSync(unit));
});
