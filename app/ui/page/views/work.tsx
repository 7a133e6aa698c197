import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { ApprovalCard } from "../chat/approval";
import { count, moment, relative, sentence, span } from "../format";
import { request } from "../link/gateway";
import type { Channel, Delivery, Job, Task } from "../link/protocol";
import { useQuery } from "../link/query";
import { approvals } from "../link/watched";
import { Action } from "../parts/action";
import { Confirm, Dialog } from "../parts/dialog";
import { Badge, Loaded, Page, SessionLink } from "../parts/pieces";
import { useStore } from "../store";

const live = { everyMs: 1500 };
const recentTasks = 30;

function Group({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card group" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

function Rows({
  rows,
  total = 0,
  ifNone,
}: {
  rows: JSX.Element[];
  total?: number;
  ifNone: string;
}): JSX.Element {
  if (rows.length === 0) return <p class="faint">{ifNone}</p>;
  return (
    <>
      <ul>{rows}</ul>
      {total > rows.length && <p class="faint">And {(total - rows.length).toLocaleString()} more.</p>}
    </>
  );
}

interface RowProps {
  title: string;
  about: ComponentChildren;
  problem?: string;
  state?: string;
  children: ComponentChildren;
}

function Row({ title, about, problem, state, children }: RowProps): JSX.Element {
  return (
    <li class="row">
      <div>
        <strong dir="auto" title={title}>
          {title}
        </strong>
        <p class="faint">{about}</p>
        {problem && <p class="problem">{sentence(problem)}</p>}
      </div>
      {state && <Badge state={state} />}
      <div class="actions">{children}</div>
    </li>
  );
}

function TaskOutput({ taskId }: { taskId: string }): JSX.Element {
  const answer = useQuery("tasks.get", { taskId }, live);
  return (
    <Loaded answer={answer}>
      {({ task }) => <pre>{task.terminalSummary || task.progressSummary || "No output."}</pre>}
    </Loaded>
  );
}

function TaskRow({ task }: { task: Task }): JSX.Element {
  const [reading, setReading] = useState(false);
  const about = (
    <>
      <SessionLink session={task.childSessionKey ?? task.sessionKey} /> · started {relative(task.createdAt)}
      {task.endedAt && ` · took ${span(Math.max(0, task.endedAt - task.createdAt))}`}
    </>
  );
  return (
    <Row title={task.title} about={about} problem={task.error} state={task.status}>
      <Action run={() => setReading(true)}>Output</Action>
      {!task.endedAt && <Action run={() => request("tasks.cancel", { taskId: task.id })}>Cancel</Action>}
      {reading && (
        <Dialog title="Output" close={() => setReading(false)}>
          <TaskOutput taskId={task.id} />
        </Dialog>
      )}
    </Row>
  );
}

function Tasks(): JSX.Element {
  // Asked for apart, so that many short tasks do not push a long one out of sight.
  const running =
    useQuery("tasks.list", { limit: 500, status: "running" }, { events: ["task"] }).data?.tasks ?? [];
  const recent = useQuery("tasks.list", { limit: recentTasks }, { events: ["task"], everyMs: 30_000 });
  const group = (title: string, subagents: boolean, ifNone: string) => (
    <Group title={title}>
      <Loaded answer={recent}>
        {({ tasks }) => (
          <Rows
            ifNone={ifNone}
            rows={[...running, ...tasks.filter((task) => !running.some(({ id }) => id === task.id))]
              .filter((task) => (task.runtime === "subagent") === subagents)
              .map((task) => <TaskRow key={task.id} task={task} />)}
          />
        )}
      </Loaded>
    </Group>
  );
  return (
    <>
      {group("Subagents", true, "None lately. An agent starts one to hand off part of its work.")}
      {group("Background commands", false, "None lately. A command that takes long carries on here.")}
    </>
  );
}

function timingOf({ schedule, state, enabled }: Job): string {
  const when =
    schedule.kind === "every"
      ? `Every ${span(schedule.everyMs)}`
      : schedule.kind === "at"
        ? `At ${moment(Date.parse(schedule.at))}`
        : `${schedule.expr} ${schedule.tz ?? ""}`;
  const next = enabled ? state.nextRunAtMs && `next ${relative(state.nextRunAtMs)}` : "paused";
  return [when, next, state.lastRunAtMs && `last ${relative(state.lastRunAtMs)}`].filter(Boolean).join(" · ");
}

function Schedules(): JSX.Element {
  const answer = useQuery("cron.list", { includeDisabled: true, limit: 200 }, live);
  const runNow = async ({ id }: Job) => {
    const { enqueued, reason } = await request("cron.run", { id, mode: "force" });
    if (!enqueued) throw new Error(`the job was not started (${reason})`);
    answer.refresh();
  };
  const row = (job: Job) => (
    <Row
      key={job.id}
      title={job.name}
      about={timingOf(job)}
      problem={job.state.lastError}
      state={job.state.runningAtMs ? "running" : job.state.lastRunStatus}
    >
      <Action run={() => runNow(job)}>Run now</Action>
      <Action
        run={() =>
          request("cron.update", { id: job.id, patch: { enabled: !job.enabled } }).then(answer.refresh)
        }
      >
        {job.enabled ? "Pause" : "Resume"}
      </Action>
    </Row>
  );
  return (
    <Group title="Schedules">
      <Loaded answer={answer}>
        {({ jobs, total }) => (
          <Rows
            rows={jobs.map(row)}
            total={total}
            ifNone="No jobs. Ask the agent for a reminder, or use holdfast cron add."
          />
        )}
      </Loaded>
    </Group>
  );
}

function Outbox(): JSX.Element {
  const answer = useQuery("outbox.list", { limit: 100 }, live);
  const row = ({ id, preview, channel, conversation, acceptedAt, reason, stage }: Delivery) => {
    const retry = () => request("outbox.retry", { id }).then(answer.refresh);
    return (
      <Row
        key={id}
        title={preview}
        about={`To ${channel} ${conversation} · ${relative(acceptedAt)}`}
        problem={reason}
        state={stage}
      >
        {stage === "unknown" ? (
          <Confirm title="Retry" question="Send it again?" run={retry}>
            It may have arrived already, so the chat could show it twice.
          </Confirm>
        ) : (
          <Action run={retry}>Retry</Action>
        )}
        <Confirm
          title="Drop"
          question="Drop this reply?"
          run={() => request("outbox.drop", { id }).then(answer.refresh)}
        >
          It will not be sent. It stays in its session's history.
        </Confirm>
      </Row>
    );
  };
  return (
    <Group title="Outbox">
      <Loaded answer={answer}>
        {({ deliveries, total }) => (
          <Rows rows={deliveries.map(row)} total={total} ifNone="No reply is waiting to be delivered." />
        )}
      </Loaded>
    </Group>
  );
}

function Channels(): JSX.Element {
  const answer = useQuery("channels.status", {}, live);
  const last = (what: string, time?: number) =>
    time ? `${what} ${relative(time)}` : `nothing ${what} in this boot`;
  const row = (
    [channel, { state, running, lastError, lastInboundAt, lastOutboundAt }]: [string, Channel],
    parked: number,
  ) => (
    <Row
      key={channel}
      title={sentence(channel)}
      about={sentence(
        `${last("received", lastInboundAt)} · ${last("sent", lastOutboundAt)}${parked ? ` · ${count(parked, "message")} set aside` : ""}`,
      )}
      problem={lastError}
      state={state}
    >
      <Action
        run={() => request(running ? "channels.stop" : "channels.start", { channel }).then(answer.refresh)}
      >
        {running ? "Stop" : "Start"}
      </Action>
    </Row>
  );
  return (
    <Group title="Channels">
      <Loaded answer={answer}>
        {({ channels, parked }) => (
          <Rows
            rows={Object.entries(channels).map((entry) =>
              row(entry, parked.filter(({ channel }) => channel === entry[0]).length),
            )}
            ifNone="None is set up. Add Telegram, Slack, Discord or a webhook under channels in the config."
          />
        )}
      </Loaded>
    </Group>
  );
}

export function WorkView(): JSX.Element {
  return (
    <Page title="Work" about="Everything that goes on outside a conversation.">
      {useStore(approvals).data?.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} elsewhere />
      ))}
      <Tasks />
      <Schedules />
      <Outbox />
      <Channels />
    </Page>
  );
}
