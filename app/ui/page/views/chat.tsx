import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Composer } from "../chat/composer";
import { Conversation } from "../chat/conversation";
import { SessionList, titleOf } from "../chat/session-list";
import { Transcript } from "../chat/transcript";
import { request } from "../link/gateway";
import { textOf } from "../link/protocol";
import { Action, complain } from "../parts/action";
import { Confirm, Dialog } from "../parts/dialog";
import { chatLink, route } from "../route";
import { useStore } from "../store";

function Rename({ session, label, close }: { session: string; label?: string; close(): void }): JSX.Element {
  const save = (form: HTMLFormElement) => {
    const name = String(new FormData(form).get("label")).trim();
    request("sessions.patch", { key: session, label: name || null }).catch(complain);
    close();
  };
  return (
    <Dialog title="Rename this session" close={close}>
      <form
        class="inline"
        onSubmit={(event) => {
          event.preventDefault();
          save(event.currentTarget);
        }}
      >
        <input name="label" aria-label="Name" defaultValue={label} maxLength={120} autofocus />
        <button type="submit" class="primary">
          Save
        </button>
      </form>
    </Dialog>
  );
}

export function ChatView(): JSX.Element {
  const { session } = useStore(route);
  const conversation = useMemo(() => new Conversation(session), [session]);
  useLayoutEffect(() => conversation.open(), [conversation]);
  const { history } = useStore(conversation);
  const [listing, setListing] = useState(false);
  const [renaming, setRenaming] = useState(false);
  const info = history?.sessionInfo ?? {
    key: session,
    label: undefined,
    model: undefined,
    channel: undefined,
  };
  const first = history?.messages[0];
  const erase = async () => {
    await request("sessions.delete", { key: session });
    location.hash = chatLink("main");
  };
  return (
    <div class={listing ? "chat listing" : "chat"}>
      <SessionList current={info.key} onPick={() => setListing(false)} />
      <div class="conversation">
        <header>
          <span class="narrow-only">
            <Action kind="quiet" icon="list" title="Sessions" run={() => setListing(true)} />
          </span>
          <hgroup>
            <h1 dir="auto">{titleOf({ ...info, derivedTitle: first && textOf(first).slice(0, 120) })}</h1>
            <p>{[info.model, info.channel, info.key].filter(Boolean).join(" · ")}</p>
          </hgroup>
          {history?.sessionId && (
            <>
              <Action kind="quiet" icon="rename" title="Rename" run={() => setRenaming(true)} />
              <Confirm kind="quiet" icon="erase" title="Delete" question="Delete this session?" run={erase}>
                Its history is erased, and a turn that is running is stopped.
              </Confirm>
            </>
          )}
        </header>
        <Transcript key={`transcript ${session}`} conversation={conversation} />
        <Composer key={`composer ${session}`} session={session} busy={Boolean(history?.inFlightRun)} />
      </div>
      {renaming && <Rename session={session} label={info.label} close={() => setRenaming(false)} />}
    </div>
  );
}
