// For tests in which the model uses tools.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./wait.mjs";

/** Commands run unasked, and stay in the foreground however slow the machine is. */
export const UNRESTRICTED = { tools: { exec: { security: "full", ask: "off", backgroundMs: 600_000 } } };

/** Shell text that waits for `open(gateway, name)`, or until the test's folder has gone. */
export const gate = (name = "gate") => `while [ ! -e ${name} ] && [ -d "$PWD" ]; do sleep 0.02; done`;
export const open = (gateway, name = "gate") => writeFileSync(join(gateway.workspace, name), "");

/** The text of a file in the workspace, or "". */
export function fileText(gateway, name) {
  const path = join(gateway.workspace, name);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

/** The number that a command writes to the file `name`. */
export const pidIn = (gateway, name) => until(() => Number(fileText(gateway, name)), `a pid in ${name}`);

/** "Z" for a zombie, and undefined once the process has gone. */
export function processState(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)[0];
  } catch {
    return undefined;
  }
}

export const hasEnded = (pid) => (processState(pid) ?? "Z") === "Z";

export function spoolFolders(gateway) {
  const spool = join(gateway.state, "spool");
  return existsSync(spool) ? readdirSync(spool) : [];
}

/** The message that makes `obey` call these tools, given as `[name, arguments]`, in one step. */
export const order = (...calls) => `calls: ${JSON.stringify(calls)}`;

/** A model that makes the calls it is ordered to and answers with their results. It echoes anything else. */
export function obey(call) {
  const last = call.messages.findLastIndex((message) => message.role === "assistant");
  const calls = /calls: (\[.*\])/s.exec(call.prompt)?.[1];
  if (call.messages[last]?.tool_calls) call.say(call.results.join("\n--\n"));
  else if (calls && !call.prompt.includes(" ended: ")) call.callAll(JSON.parse(calls));
  else call.say(`heard: ${call.prompt}`);
}

/** Resolves to the tool's result, under `obey`. */
export const use = async (gateway, name, args, session = "main") =>
  (await gateway.client.turn(session, order([name, args]))).text;

export const taskNow = async (gateway, taskId) =>
  (await gateway.client.request("tasks.get", { taskId })).task;

export const endOfTask = (gateway, taskId) =>
  until(async () => {
    const task = await taskNow(gateway, taskId);
    return task.status !== "running" && task;
  }, `the end of task ${taskId}`);

/** Waits until the session has answered the news of the task's end, and counts how often it was told. */
export async function timesTold(gateway, taskId, session = "main") {
  await endOfTask(gateway, taskId);
  const answers = async () =>
    (await gateway.client.transcript(session)).filter(
      (line) => line.startsWith("assistant: heard:") && line.includes(`${taskId} (`),
    ).length;
  await until(answers, `the news of task ${taskId}`);
  // Whatever else was queued runs before this.
  await gateway.client.turn(session, "anything else?");
  return answers();
}
