// A machine that lacks something. `./dev test-fresh` takes the real files away.
import assert from "node:assert/strict";
import { constants, copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, createGateway } from "./support/gateway.mjs";

test("a program without its helpers names them, in the demo and in the doctor", async (t) => {
  const gateway = await createGateway(t);
  gateway.binary = join(gateway.dir, "holdfast");
  copyFileSync(BINARY, gateway.binary, constants.COPYFILE_FICLONE);
  const demo = await gateway.cli(["demo"]);
  assert.equal(demo.status, 1);
  assert.ok(demo.stderr.includes(`cannot start ${gateway.binary}-runner`), demo.stderr);
  const doctor = await gateway.cli(["doctor", "--offline"]);
  assert.equal(doctor.status, 1);
  assert.match(doctor.stdout, /install holdfast-runner.*install holdfast-script.*install holdfast-tether/s);
});

test("missing time zones and certificates are named by their packages", async (t) => {
  const gateway = await createGateway(t);
  Object.assign(gateway.env, { TZDIR: gateway.workspace, SSL_CERT_FILE: join(gateway.dir, "none.pem") });
  assert.match(
    (await gateway.cli(["doctor", "--offline"])).stdout,
    /install tzdata.*install ca-certificates/s,
  );
  await gateway.start();
  const schedule = { kind: "cron", expr: "0 9 * * *", tz: "Europe/Berlin" };
  const job = { name: "morning", schedule, payload: { kind: "agentTurn", message: "hello" } };
  await assert.rejects(gateway.client.request("cron.add", job), /tzdata/);
  await gateway.stop();
  gateway.configure({ agents: { defaults: { userTimezone: "Europe/Berlin" } } });
  assert.match((await gateway.cli(["gateway", "check"])).stderr, /userTimezone needs the package tzdata/);
});
