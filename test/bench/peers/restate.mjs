// Runs Restate's server and one service on loopback. The first use installs them under build/peers.
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { freePort, until } from "../../e2e/support/gateway.mjs";

const PACKAGES = ["@restatedev/restate-server@1.8.1", "@restatedev/restate-sdk@1.18.4"];
const home = fileURLToPath(new URL("../../../build/peers", import.meta.url));
const server = join(home, `node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`);
const service = fileURLToPath(new URL("restate-service.mjs", import.meta.url));

function send(port, path, value) {
  const headers = { "content-type": "application/json", "idempotency-key": randomUUID() };
  return new Promise((resolve, reject) => {
    const answered = (response) =>
      response.statusCode < 300
        ? resolve(json(response))
        : reject(new Error(`HTTP ${response.resume().statusCode}`));
    http
      .request({ host: "127.0.0.1", port, path, method: "POST", headers }, answered)
      .on("error", reject)
      .end(JSON.stringify(value));
  });
}

export class Restate {
  processes = [];

  static async create(folder, modelUrl) {
    if (!existsSync(server))
      execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", home, ...PACKAGES], {
        stdio: "inherit",
      });
    const ports = {
      node: await freePort(),
      ingress: await freePort(),
      admin: await freePort(),
      service: await freePort(),
    };
    return Object.assign(new Restate(), { folder, modelUrl, ports });
  }

  /** Resolves once it has answered a turn. */
  async start() {
    const { ports } = this;
    const env = {
      RESTATE_ADMIN__BIND_PORT: ports.admin,
      RESTATE_ADVERTISED_HOST: "127.0.0.1",
      RESTATE_BIND_IP: "127.0.0.1",
      RESTATE_BIND_PORT: ports.node,
      // Its default of 24 is slower and larger on a small machine.
      RESTATE_DEFAULT_NUM_PARTITIONS: 1,
      RESTATE_DISABLE_TELEMETRY: true,
      RESTATE_INGRESS__BIND_PORT: ports.ingress,
      RESTATE_LOG_FILTER: "error",
    };
    this.processes = [
      spawn(server, { cwd: this.folder, env, stdio: "ignore" }),
      spawn(process.execPath, [service, home, this.modelUrl, ports.service], { stdio: "inherit" }),
    ];
    const eventually = (call, what) => until(() => call().catch(() => undefined), what);
    const deployment = { uri: `http://127.0.0.1:${ports.service}` };
    this.deployed ??= await eventually(
      () => send(ports.admin, "/deployments", deployment),
      "Restate to take the service",
    );
    await eventually(() => this.turn("probe", "hello"), "Restate to answer");
  }

  turn(session, message) {
    return send(this.ports.ingress, `/chat/${session}/say`, message);
  }

  async stop() {
    for (const child of this.processes.splice(0)) if (child.kill()) await once(child, "exit");
  }
}
