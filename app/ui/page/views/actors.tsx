import type { ComponentChildren, JSX } from "preact";
import { count, figure, span } from "../format";
import type { Sample, Status, Tally } from "../link/protocol";
import { useQuery } from "../link/query";
import { plottedMs, samples, vitals } from "../link/watched";
import { Badge, Figure, Loaded, Page, SessionLink } from "../parts/pieces";
import { useStore } from "../store";

type Measure = (before: Sample, after: Sample) => number | undefined;

const meanMs = (before: Tally, after: Tally): number | undefined =>
  after.count > before.count
    ? ((after.seconds - before.seconds) * 1000) / (after.count - before.count)
    : undefined;

const plots: { name: string; measure: Measure; text(value: number): string }[] = [
  {
    name: "Throughput",
    measure: (before, after) => ((after.turns.count - before.turns.count) * 1000) / (after.at - before.at),
    text: (value) => `${figure(value)} turns/s`,
  },
  { name: "Mean turn time", measure: (before, after) => meanMs(before.turns, after.turns), text: span },
  { name: "Mean commit time", measure: (before, after) => meanMs(before.commits, after.commits), text: span },
];

/** A bar for each interval between two samples, with the newest on the right. */
function Plot({ name, measure, text }: (typeof plots)[number]): JSX.Element {
  const all = useStore(samples);
  const start = (all.at(-1)?.at ?? 0) - plottedMs;
  const bars = all.flatMap((after, index) => {
    const before = all[index - 1];
    // Counters start again with each boot.
    const value = before?.status.boot.id === after.status.boot.id ? measure(before, after) : undefined;
    return before && value !== undefined ? [{ from: before.at, to: after.at, value }] : [];
  });
  const peak = Math.max(0, ...bars.map(({ value }) => value));
  const latest = bars.at(-1);
  return (
    <Figure name={name} value={latest ? text(latest.value) : "–"}>
      <svg class="plot" viewBox={`0 0 ${plottedMs / 1000} 1`} preserveAspectRatio="none" aria-hidden="true">
        {bars.map(
          ({ from, to, value }) =>
            value > 0 && (
              <rect
                key={to}
                x={(from - start) / 1000}
                width={(to - from) / 1000}
                y={1 - value / peak}
                height={value / peak}
              />
            ),
        )}
      </svg>
      <p>{peak > 0 ? `Peak in 2 minutes: ${text(peak)}` : "Quiet in the last 2 minutes"}</p>
    </Figure>
  );
}

function Branch({
  name,
  note,
  children,
}: {
  name: string;
  note: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <li>
      <div class="node">
        <strong>{name}</strong>
        <span class="faint">{note}</span>
      </div>
      {children && <ul>{children}</ul>}
    </li>
  );
}

function Leaf({ actor, doing, mailbox, restarts }: Status["actors"][number]): JSX.Element {
  return (
    <li>
      <div class="node">
        {actor.kind === "session" ? <SessionLink session={actor.name} /> : <bdi>{actor.name}</bdi>}
        <span class="faint">{doing || "idle"}</span>
        {restarts > 0 && <Badge state="interrupted">{count(restarts, "restart")}</Badge>}
        <Badge state={mailbox > 0 ? "running" : ""}>mailbox {mailbox}</Badge>
      </div>
    </li>
  );
}

const kinds = { session: "Sessions", task: "Tasks", outbox: "Outboxes", scheduler: "Scheduler" };

function Tree({ status }: { status: Status }): JSX.Element {
  const { actors, actorCount, runningTurns, waitingTurns, health } = status;
  const plugins = useQuery("plugins.status", {}, { everyMs: 1000 }).data?.plugins ?? [];
  const cut = actorCount > actors.length;
  return (
    <ul class="card tree" aria-label="Supervision tree">
      <Branch
        name="Journal"
        note={health.storageFault ?? "the one writer; every step is committed here first"}
      />
      <Branch
        name="Supervisor"
        note={`${count(actorCount, "actor")}${cut ? ` (${actors.length} shown)` : ""}, ${count(runningTurns, "turn")} running, ${waitingTurns} waiting`}
      >
        {Object.entries(kinds).map(([kind, name]) => {
          const members = actors.filter(({ actor }) => actor.kind === kind);
          return (
            <Branch key={kind} name={name} note={`${members.length || "none"} ${cut ? "shown" : "loaded"}`}>
              {members.length > 0 && members.map((member) => <Leaf key={member.actor.name} {...member} />)}
            </Branch>
          );
        })}
      </Branch>
      {plugins.length > 0 && (
        <Branch name="Plugins" note="each is restarted by a keeper of its own">
          {plugins.map(({ name, state, mailbox, restarts }) => (
            <Leaf
              key={name}
              actor={{ kind: "plugin", name }}
              doing={state}
              mailbox={mailbox}
              restarts={restarts}
            />
          ))}
        </Branch>
      )}
    </ul>
  );
}

export function ActorsView(): JSX.Element {
  const answer = { ...useStore(vitals), refresh: vitals.refresh };
  return (
    <Page
      title="Actors"
      about="What is alive right now. Idle actors are unloaded, and come back when they are needed."
    >
      <div class="figures">
        {plots.map((plot) => (
          <Plot key={plot.name} {...plot} />
        ))}
      </div>
      <h2>Supervision tree</h2>
      <Loaded answer={answer}>{({ status }) => <Tree status={status} />}</Loaded>
    </Page>
  );
}
