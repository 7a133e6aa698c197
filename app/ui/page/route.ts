import { Store } from "./store";

export const viewNames = ["chat", "recovery", "work", "actors"] as const;
export type ViewName = (typeof viewNames)[number];

interface Route {
  view: ViewName;
  /** The session that the chat shows. It is kept while another view is open. */
  session: string;
}

function parse(session: string): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return {
    view: viewNames.find((name) => name === path) ?? "chat",
    session: new URLSearchParams(query).get("session") ?? session,
  };
}

export const route = new Store(parse("main"));
addEventListener("hashchange", () => route.set(parse(route.value.session)));

export const chatLink = (session: string): string => `#chat?${new URLSearchParams({ session })}`;
