import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { link } from "../link/gateway";
import { type Approval, type Message, partsOf, type StoredMessage, textOf } from "../link/protocol";
import { approvals } from "../link/watched";
import { Action } from "../parts/action";
import { Empty, Loading, Problem } from "../parts/pieces";
import { useStore } from "../store";
import { ApprovalCard } from "./approval";
import type { Conversation } from "./conversation";
import { Answer, Aside, Notice, Queued, Sent, Unsent } from "./messages";
import { outbox } from "./outbox";
import { ToolCall } from "./tool-call";

function entriesOf(conversation: Conversation, asked: Approval[]): JSX.Element[] {
  const { history, output } = conversation.value;
  // From the newest back, since some models use one call id again in later steps.
  const results = new Map<string | undefined, Message>();
  const entryOf = (message: StoredMessage): JSX.Element => {
    const key = message.__openclaw.id;
    if (message.source === "notice")
      return <Notice key={key} message={message} resend={() => conversation.resend(message)} />;
    if (
      message.role === "system" ||
      message.source === "announcement" ||
      message.source === "summary" ||
      message.source === "guidance"
    )
      return <Aside key={key} message={message} />;
    if (message.role === "user") return <Sent key={key} message={message} />;
    return (
      <Answer key={key} text={textOf(message)}>
        {partsOf(message, "toolCall").map((call) => (
          <ToolCall
            key={call.id}
            call={call}
            result={results.get(call.id)}
            output={output[call.id]}
            awaitsApproval={asked.some(({ request }) => request.toolCallId === call.id)}
          />
        ))}
      </Answer>
    );
  };
  const entries: JSX.Element[] = [];
  for (const message of history?.messages.toReversed() ?? []) {
    if (message.role === "toolResult") results.set(message.toolCallId, message);
    else entries.push(entryOf(message));
  }
  return entries.reverse();
}

/** Stays at the end while it grows, unless the reader has scrolled away from there. */
function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const lastTop = useRef(0);
  const [behind, setBehind] = useState(false);
  const toEnd = () => {
    following.current = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => following.current && toEnd());
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const onScroll = () => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    if (scrollHeight - scrollTop - clientHeight < 40) following.current = true;
    else if (scrollTop < lastTop.current) following.current = false;
    lastTop.current = scrollTop;
    setBehind(!following.current);
  };
  const keepingPlace = async (prepend: () => Promise<void>) => {
    const first = scroller.current?.querySelector("article");
    const top = () => first?.getBoundingClientRect().top ?? 0;
    const before = top();
    following.current = false;
    await prepend();
    requestAnimationFrame(() => scroller.current?.scrollBy(0, top() - before));
  };
  return { scroller, behind, toEnd, onScroll, keepingPlace };
}

export function Transcript({ conversation }: { conversation: Conversation }): JSX.Element {
  const { history, output, problem, lastAnswer } = useStore(conversation);
  const allAsked = useStore(approvals).data;
  const online = useStore(link).phase === "online";
  const { scroller, behind, toEnd, onScroll, keepingPlace } = useFollowing();
  const asked = allAsked?.filter(({ request }) => conversation.is(request.sessionKey)) ?? [];
  const entries = useMemo(() => entriesOf(conversation, asked), [history?.messages, output, allAsked]);
  const queued = history?.pendingInputs.items ?? [];
  const arrived = (id: string) => [...(history?.messages ?? []), ...queued].some(({ runId }) => runId === id);
  const unsent = useStore(outbox).filter((letter) => conversation.is(letter.session) && !arrived(letter.id));
  const live = history?.inFlightRun;
  const newest = unsent.at(-1)?.id;
  useLayoutEffect(() => {
    if (newest) toEnd();
  }, [newest]);

  return (
    <div class="transcript" ref={scroller} onScroll={onScroll}>
      <section class="column" aria-label="Messages">
        {history?.nextBefore && (
          <Action kind="quiet" run={() => keepingPlace(() => conversation.loadEarlier())}>
            Show earlier messages
          </Action>
        )}
        {!history && !problem && <Loading />}
        {history && entries.length + queued.length + unsent.length === 0 && (
          <Empty icon="anchor" title="Say something">
            Whatever you send is kept until it is answered, even if the gateway restarts halfway.
          </Empty>
        )}
        {entries}
        {live?.text && <Answer text={live.text} />}
        {asked.map((approval) => (
          <ApprovalCard key={approval.id} approval={approval} />
        ))}
        {live && asked.length === 0 && (
          <p class={online ? "working" : "working paused"} role="status">
            <i />
            {online ? "Working" : "Paused until the gateway is back"}
          </p>
        )}
        {queued.map(({ runId, message }) => (
          <Queued key={runId} session={conversation.key} runId={runId} message={message} />
        ))}
        {unsent.map((letter) => (
          <Unsent key={letter.id} letter={letter} />
        ))}
        {problem && <Problem text={problem} retry={conversation.refresh} />}
      </section>
      <p class="unseen" aria-live="polite">
        {lastAnswer}
      </p>
      {behind && (
        <div class="to-end">
          <Action icon="down" title="Go to the latest message" run={toEnd} />
        </div>
      )}
    </div>
  );
}
