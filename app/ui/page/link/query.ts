import { useLayoutEffect, useMemo } from "preact/hooks";
import { reasonOf } from "../format";
import { coalesced, pause, Store, useStore } from "../store";
import { isOnline, on, request, whenOnline } from "./gateway";
import type { Events, Methods } from "./protocol";

interface Freshness {
  events?: (keyof Events)[];
  /** Only while the page is in view. */
  everyMs?: number;
}

/** However many events arrive, a query rests this long after each answer. */
const restMs = 200;

export interface Answer<T> {
  data?: T;
  problem?: string;
}

/** The answer of a method, kept fresh. While the gateway is away it keeps the last one. */
export class Query<Name extends keyof Methods> extends Store<Answer<Methods[Name][1]>> {
  constructor(
    readonly method: Name,
    public params: Methods[Name][0],
    readonly freshness: Freshness,
  ) {
    super({});
  }

  readonly refresh = coalesced(async () => {
    try {
      this.set({ data: await request(this.method, this.params) });
    } catch (fault) {
      if (isOnline()) this.patch({ problem: reasonOf(fault) });
    }
    await pause(restMs);
  });

  /** Returns the function that stops it. */
  follow(): () => void {
    const { events = [], everyMs } = this.freshness;
    const timer = everyMs && setInterval(() => document.hidden || this.refresh(), everyMs);
    const stops = [whenOnline(this.refresh), ...events.map((event) => on(event, this.refresh))];
    return () => {
      clearInterval(timer);
      for (const stop of stops) stop();
    };
  }
}

export function useQuery<Name extends keyof Methods>(
  method: Name,
  params: Methods[Name][0],
  freshness: Freshness = {},
): Answer<Methods[Name][1]> & { refresh(): void } {
  const query = useMemo(() => new Query(method, params, freshness), [method]);
  query.params = params;
  useLayoutEffect(() => query.follow(), [query, JSON.stringify(params)]);
  return { ...useStore(query), refresh: query.refresh };
}
