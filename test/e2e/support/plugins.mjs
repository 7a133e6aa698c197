// The plugins that `./dev test` builds against the installed package.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, createGateway, until } from "./gateway.mjs";

export const built = (name) => join(dirname(BINARY), "test/plugins", name);

/** A gateway with test/plugins/probe.cpp, not yet started. `settings` are the probe's own. */
export async function createWithProbe(t, settings = {}, options = {}) {
  const gateway = await createGateway(t, options);
  const file = (name) => join(gateway.dir, name);
  const probe = {
    path: built("probe.so"),
    config: { folder: gateway.dir, ...settings },
    channel: { dmPolicy: "allowlist", allowFrom: ["7"] },
  };
  gateway.configure({ plugins: { entries: { probe } } });
  gateway.probe = {
    /** How often it has noted this line. */
    count: (line) =>
      existsSync(file("seen"))
        ? readFileSync(file("seen"), "utf8")
            .split("\n")
            .filter((seen) => seen === line).length
        : 0,
    saw: (line, count = 1) => until(() => gateway.probe.count(line) >= count, `the probe to note: ${line}`),
    /** Ends every stall. */
    release: () => writeFileSync(file("go"), ""),
    receive: (text) => appendFileSync(file("inbox"), `${text}\n`),
    status: async () => (await gateway.client.request("status", {})).plugins[0],
  };
  return gateway;
}

export async function startWithProbe(...parameters) {
  const gateway = await createWithProbe(...parameters);
  await gateway.start();
  return gateway;
}

/** A model that takes a message as a JSON list of calls to make, and answers with their results. */
export function makeCalls(call) {
  if (call.results.length > 0) return call.say(call.results.join(" | "));
  if (!call.prompt.includes("[[")) return call.say(`echo: ${call.prompt}`);
  call.callAll(JSON.parse(call.prompt.slice(call.prompt.indexOf("[["))));
}

export const calls = (...pairs) => JSON.stringify(pairs);
