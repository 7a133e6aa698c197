// Small things that every view uses.
import type { ComponentChildren, JSX } from "preact";
import { sentence, shortKey, words } from "../format";
import { link } from "../link/gateway";
import type { Answer } from "../link/query";
import { chatLink } from "../route";
import { useStore } from "../store";
import { Action } from "./action";
import { Icon, type IconName } from "./icon";

const tones = {
  good: ["answered", "completed", "connected", "done", "ok", "resumed", "serving"],
  busy: ["running", "queued", "sending", "connecting"],
  warn: [
    "waiting",
    "marked",
    "interrupted",
    "unknown",
    "held",
    "draining",
    "halting",
    "finalized",
    "degraded",
  ],
  bad: ["failed", "failed_closed", "error", "timed_out", "lost", "wedged", "down"],
};

export const toneOf = (state: string): string =>
  Object.entries(tones).find(([, states]) => states.includes(state))?.[0] ?? "";

export function Badge({ state, children }: { state: string; children?: ComponentChildren }): JSX.Element {
  return <span class={`badge ${toneOf(state)}`}>{children ?? words(state)}</span>;
}

export function SessionLink({ session }: { session: string }): JSX.Element {
  return (
    <a href={chatLink(session)}>
      <bdi>{shortKey(session)}</bdi>
    </a>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <p class="faint loading">{useStore(link).phase === "away" ? "Waiting for the gateway…" : "Loading…"}</p>
  );
}

export function Problem({ text, retry }: { text: string; retry(): unknown }): JSX.Element {
  return (
    <div class="callout bad" role="alert">
      <p>{sentence(text)}</p>
      <div class="actions">
        <Action run={retry}>Try again</Action>
      </div>
    </div>
  );
}

interface LoadedProps<T> {
  answer: Answer<T> & { refresh(): void };
  children(data: T): ComponentChildren;
}

export function Loaded<T>({ answer, children }: LoadedProps<T>): ComponentChildren {
  if (answer.problem) return <Problem text={answer.problem} retry={answer.refresh} />;
  return answer.data === undefined ? <Loading /> : children(answer.data);
}

interface PageProps {
  title: string;
  about: string;
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, about, action, children }: PageProps): JSX.Element {
  return (
    <div class="scrolls">
      <div class="page">
        <header>
          <hgroup>
            <h1>{title}</h1>
            <p>{about}</p>
          </hgroup>
          {action}
        </header>
        {children}
      </div>
    </div>
  );
}

export function Figure({
  name,
  value,
  children,
}: {
  name: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card figure" aria-label={name}>
      <h2>{name}</h2>
      <strong>{value}</strong>
      {children}
    </section>
  );
}
