import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { clock, count, moment, sentence, span, words } from "../format";
import { request } from "../link/gateway";
import type { BootReport, RecoveryDecision, Sample, Status } from "../link/protocol";
import { useQuery } from "../link/query";
import { vitals } from "../link/watched";
import { Action } from "../parts/action";
import { Confirm } from "../parts/dialog";
import { Icon } from "../parts/icon";
import { Badge, Figure, Loaded, Page, SessionLink } from "../parts/pieces";
import { TraceButton } from "../parts/trace";
import { useStore } from "../store";

const stopCauses: Record<string, string> = {
  signal: "by a signal",
  operator_request: "on request",
  config_change: "for a change of config",
  update: "for an update",
  agent_request: "at an agent's request",
};

const restart = (skipDeferral: boolean) =>
  request("gateway.restart.request", { reason: "asked for in the Control UI", skipDeferral });

function Drain({
  status: { health, blockers, blockerCount, drainLeft },
}: {
  status: Status;
}): JSX.Element | null {
  if (!health.stopping) return null;
  return (
    <section class="callout warn" aria-label="Drain">
      <h3>
        <Icon name="again" /> Draining for a {health.stopping.restart ? "restart" : "stop"}{" "}
        {stopCauses[health.stopping.cause]}
      </h3>
      <p>
        It waits up to {span(drainLeft ?? 0)} more for {count(blockerCount, "actor")}. What is still running
        then goes to the next boot.
      </p>
      <ul>
        {blockers.map(({ actor, what }) => (
          <li key={actor.kind + actor.name}>
            {actor.kind === "session" ? <SessionLink session={actor.name} /> : `${actor.kind} ${actor.name}`}:{" "}
            {what}
          </li>
        ))}
      </ul>
      <div class="actions">
        <Action run={() => restart(true)}>Stop waiting</Action>
      </div>
    </section>
  );
}

function Condition({ sample: { status, at } }: { sample: Sample }): JSX.Element {
  const { health, boot } = status;
  return (
    <>
      <div class="figures">
        <Figure name="Gateway" value={sentence(health.phase)}>
          <p>
            Boot {boot.id}, up for {span(Math.max(0, at - boot.startedAt))}
          </p>
        </Figure>
        <Figure
          name="Crash-loop breaker"
          value={health.breakerUntil ? <span class="problem">Tripped</span> : "Not tripped"}
        >
          <p>
            {health.breakerUntil
              ? `Channels are held back until ${clock(health.breakerUntil)}`
              : "Trips at 3 crashes in 5 minutes"}
          </p>
        </Figure>
        <Figure name="Storage" value={health.storageFault ? <span class="problem">Failing</span> : "Healthy"}>
          <p>{health.storageFault ?? "Messages are on disk before they run"}</p>
        </Figure>
      </div>
      <Drain status={status} />
    </>
  );
}

/** One turn or task, and all that a boot decided about it. */
function Interrupted({ decisions }: { decisions: [RecoveryDecision, ...RecoveryDecision[]] }): JSX.Element {
  const [{ session, run, outcome }] = decisions;
  return (
    <li class="interrupted">
      <header>
        <SessionLink session={session} />
        {outcome && <Badge state={outcome} />}
        {run && <TraceButton run={run} />}
      </header>
      {decisions.map(({ action, reason }, index) => (
        <p key={index}>
          <strong>{action === "marked" ? "Interrupted" : sentence(words(action))}</strong> {reason}
        </p>
      ))}
    </li>
  );
}

function BootEntry({
  report: { boot, decisions, decisionCount },
  newest,
}: {
  report: BootReport;
  newest: boolean;
}): JSX.Element {
  const subjects = Map.groupBy(decisions, ({ subject }) => subject);
  const ending = boot.stoppedBy
    ? `Ran for ${span(Math.max(0, boot.seenAt - boot.startedAt))}, and was stopped ${stopCauses[boot.stoppedBy]}`
    : newest
      ? "Running now"
      : "Ended without a shutdown";
  return (
    <li class={boot.unclean ? "warn" : "good"}>
      <div class="card">
        <header>
          <h3>Boot {boot.id}</h3>
          <Badge state={boot.unclean ? "interrupted" : "ok"}>
            {boot.unclean ? "after a crash" : "clean start"}
          </Badge>
          <small>{moment(boot.startedAt)}</small>
        </header>
        <p class="faint">
          {ending}. {decisionCount === 0 && "Nothing needed recovery."}
          {decisionCount > decisions.length &&
            `The first ${decisions.length} of ${count(decisionCount, "decision")}:`}
        </p>
        <ul>
          {[...subjects].map(
            ([subject, [first, ...rest]]) =>
              first && <Interrupted key={subject} decisions={[first, ...rest]} />,
          )}
        </ul>
      </div>
    </li>
  );
}

export function RecoveryView(): JSX.Element {
  const [limit, setLimit] = useState(10);
  const sample = useStore(vitals).data;
  const report = useQuery("recovery.report", { limit }, { everyMs: 2000 });
  const action = (
    <Confirm title="Restart" question="Restart the gateway?" run={() => restart(false)}>
      Running turns get up to five minutes to finish. Those that do not are resumed afterwards.
    </Confirm>
  );
  return (
    <Page
      title="Recovery"
      about="Every boot, what it found interrupted, and what it decided."
      action={action}
    >
      {sample && <Condition sample={sample} />}
      <h2>Boots</h2>
      <Loaded answer={report}>
        {({ boots, hasMore }) => (
          <>
            <ol class="timeline boots">
              {boots.map((entry, index) => (
                <BootEntry key={entry.boot.id} report={entry} newest={index === 0} />
              ))}
            </ol>
            {hasMore && (
              <Action kind="quiet" run={() => setLimit(limit + 20)}>
                Show earlier boots
              </Action>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
