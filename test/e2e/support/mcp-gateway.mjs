// Helpers for a gateway with MCP servers.
import { randomUUID } from "node:crypto";
import { createGateway, until, withDeadline } from "./gateway.mjs";
import { obey, use } from "./tools.mjs";

export async function startMcpGateway(t, servers, config = {}) {
  const gateway = await createGateway(t, { script: obey, config: { ...config, mcp: { servers } } });
  await gateway.start();
  return gateway;
}

export const callTool = (gateway, name, input = {}) => use(gateway, name, input, randomUUID());

export const getServerStatus = async (gateway, name) =>
  (await gateway.client.request("status")).mcp.find((server) => server.name === name);

export const waitForState = (gateway, name, state) =>
  until(async () => {
    const status = await getServerStatus(gateway, name);
    return status.state === state && status;
  }, `the state ${state} of the MCP server ${name}`);

export const waitForTool = (gateway, name, tool) =>
  until(
    async () => (await getServerStatus(gateway, name)).tools.includes(`${name}__${tool}`),
    `the tool ${tool}`,
  );

export const getToolDescriptions = (gateway) =>
  gateway.model.calls
    .at(-1)
    .body.tools.map((tool) => tool.function.description)
    .join("\n");

/** Runs `holdfast mcp login` until it prints the authorization URL. */
export async function startLogin(gateway, name, ...options) {
  const command = gateway.spawnCli(["mcp", "login", name, ...options]);
  const url = await until(() => {
    if (command.child.exitCode !== null) throw new Error(`the login exited: ${command.stderr}`);
    return /^(http\S+)\n/m.exec(command.stderr)?.[1];
  }, "the authorization URL");
  return {
    url,
    stdin: command.child.stdin,
    waitForExit: () => withDeadline(command.done, "the login to exit"),
  };
}

/** Acts as the user's browser. Resolves to the command's status and output. */
export async function logIn(gateway, name, ...options) {
  const login = await startLogin(gateway, name, ...options);
  login.stdin.end();
  await (await fetch(login.url)).text();
  return login.waitForExit();
}
