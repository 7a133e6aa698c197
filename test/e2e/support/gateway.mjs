// The real binary in a scratch folder, with a scripted model.
//
//   test("...", async (t) => {
//     const gateway = await startGateway(t, { config: { tools: { exec: { security: "full" } } }, script: hold });
//     const { runId } = await gateway.client.send("main", "hello");
//     await gateway.model.next();
//     await gateway.crash();
//     (await gateway.model.next()).say("hi");
//     assert.equal((await gateway.client.wait(runId)).text, "hi");
//   });
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "./client.mjs";
import { Model } from "./model.mjs";
import { freePort } from "./ports.mjs";
import { until, withDeadline } from "./wait.mjs";

export { Client, textOf } from "./client.mjs";
export { echo, hold, Model } from "./model.mjs";
export { freePort } from "./ports.mjs";
export { times, until, withDeadline } from "./wait.mjs";

export const BINARY = resolve(process.env.HOLDFAST_BINARY ?? "build/debug/holdfast");
export const TOKEN = "test-token-0123456789abcdef";

const isObject = (value) => value?.constructor === Object;

/** A null in `patch` removes its key. */
function merged(base, patch) {
  const result = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = isObject(value) ? merged(isObject(base[key]) ? base[key] : {}, value) : value;
  }
  return result;
}

export class Gateway {
  #clients = [];
  #commands = [];

  /** Not yet started. `config` is merged into the default one, and `script` drives the model. */
  static async create({ config = {}, env = {}, script, binary = BINARY } = {}) {
    const gateway = new Gateway();
    // A real disk, so that a sync costs what it costs.
    const dir = mkdtempSync("/var/tmp/holdfast-test-");
    const [port, model] = [await freePort(), await Model.start(script)];
    const [state, workspace, configFile] = ["state", "workspace", "holdfast.json"].map((name) =>
      join(dir, name),
    );
    Object.assign(gateway, { binary, dir, port, model, state, workspace, configFile, token: TOKEN });
    gateway.url = `ws://127.0.0.1:${port}`;
    gateway.env = {
      PATH: process.env.PATH,
      HOME: dir,
      HOLDFAST_STATE_DIR: state,
      HOLDFAST_CONFIG_PATH: configFile,
      ...env,
    };
    const models = [{ id: "scripted", contextWindow: 1_000_000, maxTokens: 4096 }];
    gateway.config = {
      gateway: { port, auth: { token: TOKEN } },
      models: {
        providers: {
          mock: { baseUrl: model.url, apiKey: "mock-api-key", api: "openai-completions", models },
        },
      },
      agents: { defaults: { model: { primary: "mock/scripted" }, workspace, skipBootstrap: true } },
    };
    mkdirSync(workspace);
    writeFileSync(join(dir, "gateway.log"), "");
    gateway.configure(config);
    return gateway;
  }

  /** Merges `patch` into the config file. A running gateway sees the edit. */
  configure(patch) {
    this.config = merged(this.config, patch);
    writeFileSync(`${this.configFile}.new`, JSON.stringify(this.config, null, 2));
    renameSync(`${this.configFile}.new`, this.configFile);
  }

  get running() {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  /** All that it has logged, over every start. */
  get log() {
    return readFileSync(join(this.dir, "gateway.log"), "utf8");
  }

  /** Does not wait for it to serve. `exited` resolves to its exit status, or the signal's name. */
  spawn() {
    const log = openSync(join(this.dir, "gateway.log"), "a");
    this.child = spawn(this.binary, ["gateway", "run"], {
      cwd: this.dir,
      env: this.env,
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    this.exited = once(this.child, "exit").then(([code, signal]) => code ?? signal);
  }

  /** Sets `client` anew. */
  async start() {
    this.spawn();
    await this.reconnect();
  }

  async reconnect() {
    this.client = await until(() => {
      if (!this.running) throw new Error(`the gateway exited:\n${this.log}`);
      return this.connect().catch(() => undefined);
    }, "a handshake");
  }

  /** Another client. `params` replace those of `connect`, such as `scopes` and `caps`. */
  async connect(params) {
    const client = await Client.connect(this.url, this.token, params);
    this.#clients = [...this.#clients.filter((other) => !other.closed), client];
    return client;
  }

  /** Resolves to how it ended. */
  stop(signal = "SIGTERM") {
    if (this.running) this.child.kill(signal);
    return withDeadline(this.exited, "the gateway to exit");
  }

  kill() {
    return this.stop("SIGKILL");
  }

  /** kill -9, and a new start. */
  async crash() {
    await this.kill();
    await this.start();
  }

  /** Asks for a restart in place, and waits for it. */
  async restart(params = {}) {
    await this.client.request("gateway.restart.request", params);
    await this.restarted();
  }

  /** Waits for a restart that something else set off. */
  async restarted() {
    await until(() => this.client.closed, "the connection to close for a restart");
    await this.reconnect();
  }

  /** With the token, unless `headers` has another `authorization`. */
  fetch(path, options = {}) {
    const headers = { authorization: `Bearer ${this.token}`, ...options.headers };
    return fetch(`http://127.0.0.1:${this.port}${path}`, { ...options, headers });
  }

  /** Starts `holdfast ARGS`. Its `stdout` and `stderr` grow; `done` resolves to them and its `status`. */
  spawnCli(args, { env = {} } = {}) {
    const child = spawn(this.binary, args, { cwd: this.dir, env: { ...this.env, ...env } });
    const command = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        command[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    command.done = once(child, "close").then(([code, signal]) => ({
      status: code ?? signal,
      stdout: command.stdout,
      stderr: command.stderr,
    }));
    this.#commands.push(child);
    return command;
  }

  /** Runs `holdfast ARGS` to its end: `{ status, stdout, stderr }`. */
  cli(args, { input = "", env } = {}) {
    const command = this.spawnCli(args, { env });
    command.child.stdin.end(input);
    return withDeadline(command.done, `holdfast ${args.join(" ")}`);
  }

  /** Runs `holdfast ARGS --json`, which must succeed, and parses what it prints. */
  async cliJson(args) {
    const { status, stdout, stderr } = await this.cli([...args, "--json"]);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout);
  }

  /** HOLDFAST_KEEP=1 keeps the folder, with the log. */
  async dispose() {
    for (const client of this.#clients) client.close();
    for (const child of this.#commands) child.kill("SIGKILL");
    if (this.running) await this.kill();
    this.model.stop();
    if (process.env.HOLDFAST_KEEP) console.error(`kept ${this.dir}`);
    else rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A gateway that is not yet started, and is removed when the test `t` ends. */
export async function createGateway(t, options) {
  const gateway = await Gateway.create(options);
  t.after(async () => {
    const { log } = gateway;
    await gateway.dispose();
    assert.doesNotMatch(log, /ERROR: \w+Sanitizer|runtime error:/);
    assert.deepEqual(gateway.model.refusals, [], "the model was sent an invalid request");
  });
  return gateway;
}

export async function startGateway(t, options) {
  const gateway = await createGateway(t, options);
  await gateway.start();
  return gateway;
}
