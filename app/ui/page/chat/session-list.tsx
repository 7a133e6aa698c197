import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count, randomId, relative, shortKey } from "../format";
import type { Session } from "../link/protocol";
import { useQuery } from "../link/query";
import { approvals } from "../link/watched";
import { Action } from "../parts/action";
import { Badge, Loaded } from "../parts/pieces";
import { chatLink } from "../route";
import { useStore } from "../store";
import { outbox } from "./outbox";

const pageSize = 50;

/** A key that this page made up says nothing, so such a session goes by its first words. */
export function titleOf({
  key,
  label,
  derivedTitle,
}: Pick<Session, "key" | "label" | "derivedTitle">): string {
  return label || (/(^|:)web:[0-9a-f]+$/.test(key) ? derivedTitle || "New session" : shortKey(key));
}

export function SessionList({ current, onPick }: { current: string; onPick(): void }): JSX.Element {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(pageSize);
  const asked = useStore(approvals).data ?? [];
  const letters = useStore(outbox);
  const list = useQuery(
    "sessions.list",
    { limit, search: search.trim() || undefined, includeDerivedTitles: true, includeLastMessage: true },
    { events: ["sessions.changed"], everyMs: 60_000 },
  );
  const startNew = () => {
    location.hash = chatLink(`web:${randomId(5)}`);
    onPick();
  };
  const stateOf = ({ key, status }: Session): JSX.Element | undefined => {
    if (asked.some(({ request }) => request.sessionKey === key))
      return <Badge state="waiting">needs you</Badge>;
    if (letters.some(({ session, held }) => held && shortKey(session) === shortKey(key)))
      return <Badge state="failed">not sent</Badge>;
    return status === "running" || status === "queued" ? <Badge state={status} /> : undefined;
  };
  // The gateway has not heard of a session whose first message is still in this browser.
  const withUnsent = (listed: Session[]): Session[] => [
    ...[...Map.groupBy(search ? [] : letters, ({ session }) => shortKey(session))]
      .filter(([key]) => !listed.some((session) => shortKey(session.key) === key))
      .map(([key, [first]]): Session => ({ key, status: "queued", derivedTitle: first?.text.slice(0, 120) })),
    ...listed,
  ];
  return (
    <nav class="sessions" aria-label="Sessions">
      <header>
        <input
          type="search"
          aria-label="Search sessions"
          placeholder="Search sessions"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <Action icon="add" title="New session" run={startNew} />
      </header>
      <div class="scrolls">
        <Loaded answer={list}>
          {({ sessions, totalCount }) => (
            <>
              <ul>
                {withUnsent(sessions).map((session) => (
                  <li key={session.key}>
                    <a
                      href={chatLink(session.key)}
                      aria-current={session.key === current ? "page" : undefined}
                      onClick={onPick}
                    >
                      <strong dir="auto">{titleOf(session)}</strong>
                      {stateOf(session) ?? <small>{session.updatedAt && relative(session.updatedAt)}</small>}
                      <span class="preview" dir="auto">
                        {session.lastMessagePreview?.replace(/\*\*|`|^#+ /gm, "")}
                      </span>
                    </a>
                  </li>
                ))}
              </ul>
              {totalCount === 0 && (
                <p class="faint">
                  {search ? "No session has that name." : "Your sessions will be listed here."}
                </p>
              )}
              {totalCount > sessions.length && (
                <Action kind="quiet" run={() => setLimit(limit + 2 * pageSize)}>
                  Show more of {count(totalCount, "session")}
                </Action>
              )}
            </>
          )}
        </Loaded>
      </div>
    </nav>
  );
}
