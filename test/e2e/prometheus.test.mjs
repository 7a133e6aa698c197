// The files in config/monitoring, against the real prometheus and promtool.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { startChat, Webhook } from "./support/chat/chat.mjs";
import { freePort, hold, startGateway, until } from "./support/gateway.mjs";

const inRepository = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const shipped = (name) => readFileSync(inRepository(`config/monitoring/${name}`), "utf8");

function metricsIn(tree) {
  return [...tree.matchAll(/\b(?:holdfast|openclaw|process)_\w+/g)].map(([name]) => name);
}

/** With the shipped config, but for the port and the pace. Resolves to its API. */
async function startPrometheus(t, gateway) {
  const folder = mkdtempSync(join(tmpdir(), "holdfast-prometheus-"));
  const config = join(folder, "prometheus.yml");
  const scraping = shipped("prometheus.yml").replace("18789", gateway.port).replace("15s", "1s");
  writeFileSync(config, `global: {evaluation_interval: 250ms}\n${scraping}`);
  writeFileSync(join(folder, "holdfast-token"), `${gateway.token}\n`);
  copyFileSync(inRepository("config/monitoring/alerts.yml"), join(folder, "alerts.yml"));
  execFileSync("promtool", ["check", "config", "--lint-fatal", config]);
  const address = `127.0.0.1:${await freePort()}`;
  const server = spawn(
    "prometheus",
    [`--config.file=${config}`, `--storage.tsdb.path=${folder}/series`, `--web.listen-address=${address}`],
    { stdio: "ignore" },
  );
  server.on("exit", () => rmSync(folder, { recursive: true }));
  // Unlike an `after` hook, this also runs when an earlier hook has failed.
  t.signal.addEventListener("abort", () => server.kill("SIGKILL"));
  await until(
    () =>
      fetch(`http://${address}/-/ready`).then(
        ({ ok }) => ok,
        () => false,
      ),
    "Prometheus",
  );
  return async (path, params) => {
    const answer = await (
      await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(params)}`)
    ).json();
    assert.equal(answer.status, "success", `${params?.query}: ${answer.error}`);
    return answer.data;
  };
}

test("Prometheus scrapes, the dashboard and the rules name real metrics, and a crash loop fires its alert", async (t) => {
  const { gateway, ask } = await startChat(t, Webhook);
  const api = await startPrometheus(t, gateway);
  const latest = async (query) => (await api("query", { query })).result[0]?.value[1];
  const firing = async () =>
    (await api("alerts")).alerts
      .filter(({ state }) => state === "firing")
      .map(({ labels }) => labels.alertname)
      .sort();
  await ask("hello");
  await until(async () => (await latest('holdfast_turns_total{outcome="answered"}')) === "1");
  assert.equal(await latest('up{job="holdfast"}'), "1");
  assert.equal(await latest('holdfast_channel_connected{channel="webhook"}'), "1");

  const known = new Set(await api("label/__name__/values"));
  for (const name of metricsIn(shipped("alerts.yml") + shipped("grafana-dashboard.json")))
    assert.ok(known.has(name), name);
  const queries = JSON.parse(shipped("grafana-dashboard.json")).panels.flatMap((panel) => panel.targets);
  assert.ok(queries.length > 20);
  for (const { expr } of queries) {
    assert.notDeepEqual(metricsIn(expr), [], expr);
    await api("query", { query: expr.replaceAll("$instance", ".*").replaceAll("$__rate_interval", "1m") });
  }
  assert.deepEqual(await firing(), []);

  gateway.model.script = hold;
  await gateway.client.send("main", "this one is never answered");
  for (let calls = 2; calls <= 5; calls++) {
    await until(() => gateway.model.calls.length === calls);
    await gateway.crash();
  }
  await until(async () => (await firing()).join() === "HoldfastCrashLoop,HoldfastWorkNotRecovered");
});

test("the metrics pass promtool, need the token, are documented, and gain no series from use", async (t) => {
  const gateway = await startGateway(t);
  const scrape = async () => (await gateway.fetch("/metrics")).text();
  const seriesOf = (text) => text.match(/^\w.*(?= )/gm).sort();
  const fresh = await scrape();
  execFileSync("promtool", ["check", "metrics"], { input: fresh });
  assert.equal(
    (await gateway.fetch("/api/diagnostics/prometheus", { headers: { authorization: "" } })).status,
    401,
  );
  const manual = readFileSync(inRepository("docs/monitoring.md"), "utf8");
  for (const [name] of [
    ...fresh.matchAll(/(?<=^# TYPE )\w+/gm),
    ...shipped("alerts.yml").matchAll(/(?<=alert: )\w+/g),
  ])
    assert.ok(manual.includes(`\`${name}\``), `${name} is not documented`);

  gateway.model.script = (call) =>
    call.results.length > 0 ? call.fail(401, "no") : call.call("read", { path: "absent" });
  for (const session of ["a", "b"]) await gateway.client.turn(session, "hello");
  const used = await scrape();
  assert.deepEqual(seriesOf(used), seriesOf(fresh));
  for (const line of [
    'holdfast_tool_calls_total{outcome="error"} 2',
    "holdfast_model_failures_total 2",
    'holdfast_turns_total{outcome="failed"} 2',
  ])
    assert.ok(used.split("\n").includes(line), line);
});
