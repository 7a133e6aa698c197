// Each kind of entry in a transcript.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { clock } from "../format";
import { link, request } from "../link/gateway";
import { type Message, partsOf, textOf } from "../link/protocol";
import { Action } from "../parts/action";
import { Icon } from "../parts/icon";
import { TraceButton } from "../parts/trace";
import { useStore } from "../store";
import { Attachment } from "./attachments";
import { Markdown } from "./markdown";
import { discard, type Letter, release } from "./outbox";

interface BubbleProps {
  text: string;
  files: ComponentChildren;
  waiting?: boolean;
  children: ComponentChildren;
}

function Bubble({ text, files, waiting, children }: BubbleProps): JSX.Element {
  return (
    <article class={waiting ? "mine waiting" : "mine"} aria-label="You">
      {files}
      {text && <p dir="auto">{text}</p>}
      <footer>{children}</footer>
    </article>
  );
}

const attachmentsOf = (message: Message): JSX.Element[] =>
  partsOf(message, "attachment").map((file, index) => <Attachment key={index} file={file} />);

export function Sent({ message }: { message: Message }): JSX.Element {
  return (
    <Bubble text={textOf(message)} files={attachmentsOf(message)}>
      {message.runId && <TraceButton run={message.runId} />}
      {clock(message.timestamp)}
    </Bubble>
  );
}

export function Queued({
  session,
  runId,
  message,
}: {
  session: string;
  runId: string;
  message: Message;
}): JSX.Element {
  return (
    <Bubble waiting text={textOf(message)} files={attachmentsOf(message)}>
      Saved, and waiting for its turn
      <Action kind="link" run={() => request("chat.abort", { sessionKey: session, runId })}>
        Cancel
      </Action>
    </Bubble>
  );
}

export function Unsent({ letter }: { letter: Letter }): JSX.Element {
  const online = useStore(link).phase === "online";
  const files = letter.files.map((file) => (
    <bdi class="chip" key={file}>
      {file.fileName}
    </bdi>
  ));
  return (
    <Bubble waiting text={letter.text} files={files}>
      {letter.held ? (
        <>
          <span class="problem" role="alert">
            Not sent: {letter.held}.
          </span>
          <Action kind="link" run={() => release(letter)}>
            Send again
          </Action>
        </>
      ) : online ? (
        "Sending…"
      ) : (
        "Kept here until the gateway is back"
      )}
      {(letter.held || !online) && (
        <Action kind="link" run={() => discard(letter)}>
          Discard
        </Action>
      )}
    </Bubble>
  );
}

export function Notice({ message, resend }: { message: Message; resend(): Promise<void> }): JSX.Element {
  const [resent, setResent] = useState(false);
  return (
    <article class="callout warn" aria-label="Notice">
      <h3>
        <Icon name="alert" /> This message got no answer
      </h3>
      <p>{textOf(message)}</p>
      <div class="actions">
        <Action icon="again" disabled={resent} run={() => resend().then(() => setResent(true))}>
          {resent ? "Resent" : "Resend"}
        </Action>
        {message.runId && <TraceButton run={message.runId} />}
      </div>
    </article>
  );
}

const asideTitles: Record<string, string> = {
  announcement: "News from background work",
  summary: "Earlier messages were summarised for the model",
};

/** What neither the user nor the agent said. */
export function Aside({ message }: { message: Message }): JSX.Element {
  return (
    <details class="aside">
      <summary>{asideTitles[message.source ?? ""] ?? "A note from the gateway to the model"}</summary>
      <p>{textOf(message)}</p>
    </details>
  );
}

export function Answer({ text, children }: { text: string; children?: ComponentChildren }): JSX.Element {
  return (
    <article class="theirs" aria-label="Agent">
      {/^\s*NO_REPLY\s*$/i.test(text) ? (
        <p class="faint">The agent chose not to reply.</p>
      ) : (
        text && <Markdown text={text} />
      )}
      {children}
    </article>
  );
}
