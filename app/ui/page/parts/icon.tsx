import type { JSX } from "preact";

const paths = {
  actors: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  add: "M12 5v14M5 12h14",
  again: "M4 5v5h5M4.6 10A8 8 0 1 1 5 15.5",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  anchor: "M12 8a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5v13M8 12h8M4 14.5c1 4.5 4 6.5 8 6.5s7-2 8-6.5",
  attach: "m19 12-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3 3 0 0 1 4.3 4.3L10 16.5A1.4 1.4 0 0 1 8 14.5l6.5-6.5",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  close: "m6 6 12 12M18 6 6 18",
  down: "M12 5v14m-6-6 6 6 6-6",
  erase: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  leave: "M10 4H5v16h5M10 12h10m-4-4 4 4-4 4",
  list: "M4 6h16M4 12h16M4 18h10",
  next: "m9 6 6 6-6 6",
  recovery: "M2 12h5l3-7 4 14 3-7h5",
  rename: "m4 20 1-4L16 5l3 3L8 19zM14 7l3 3",
  send: "M12 19V5m-6 6 6-6 6 6",
  shield: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6z",
  stop: "M7 7h10v10H7zM8.5 8.5h7v7h-7zM10 10h4v4h-4zM11.5 11.5h1v1h-1z",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18v18M12 8h7.5M12 12h9M12 16h7.5",
  work: "m3 6 2 2 3-4M12 6h9M3 13l2 2 3-4M12 13h9M5 20h.1M12 20h9",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
