// One message's story, from the journal.
import { Fragment, type JSX } from "preact";
import { useState } from "preact/hooks";
import { moment, sentence, span, words } from "../format";
import type { Story } from "../link/protocol";
import { useQuery } from "../link/query";
import { Action } from "./action";
import { Dialog } from "./dialog";
import { Badge, Loaded, toneOf } from "./pieces";

/** A serial's upper bits are the boot that issued it. */
const bootOf = (serial: string): string => String(BigInt(serial) >> 36n);

function Steps({ story: { turn, events, boots } }: { story: Story }): JSX.Element {
  return (
    <>
      <p class="faint">
        <Badge state={turn.outcome ?? turn.stage} /> Accepted {moment(turn.acceptedAt)}
      </p>
      {events.length === 0 && <p>The journal no longer has this message's steps.</p>}
      <ol class="timeline steps">
        {events.map((step, index) => {
          const boot = bootOf(step.id);
          const crashed = boots.find(({ id }) => id === boot)?.unclean;
          return (
            <Fragment key={index}>
              {boot !== bootOf((events[index - 1] ?? step).id) && (
                <li class={crashed ? "bad" : "good"}>
                  <strong>{crashed ? "The gateway crashed" : "The gateway restarted"}</strong>{" "}
                  <span>Boot {boot} took over</span>
                </li>
              )}
              <li class={toneOf(step.recovery ?? (step.event === "ended" ? step.detail : ""))}>
                <small>+{span(Math.max(0, step.at - turn.acceptedAt))}</small>
                <strong>{step.event === "marked" ? "Interrupted" : sentence(words(step.event))}</strong>{" "}
                <span>{step.event === "ended" ? words(step.detail) : step.detail}</span>
              </li>
            </Fragment>
          );
        })}
      </ol>
      <p class="faint">
        Run <code>{turn.run}</code>
      </p>
    </>
  );
}

function Trace({ run }: { run: string }): JSX.Element {
  const answer = useQuery("recovery.trace", { id: run }, { everyMs: 1000 });
  return (
    <Loaded answer={answer}>
      {({ stories }) => stories.map((story) => <Steps key={story.turn.run} story={story} />)}
    </Loaded>
  );
}

export function TraceButton({ run }: { run: string }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Action kind="link" run={() => setOpen(true)}>
        What happened?
      </Action>
      {open && (
        <Dialog title="What happened to this message" close={() => setOpen(false)}>
          <Trace run={run} />
        </Dialog>
      )}
    </>
  );
}
