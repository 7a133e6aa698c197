// The connection to the gateway. It comes back by itself for as long as the token is right.
import { Store } from "../store";
import type { Events, Methods } from "./protocol";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly retryable: boolean,
  ) {
    super(message);
  }
}

type Frame =
  | { type: "event"; event: string; payload: unknown }
  | { type: "res"; id: string; ok: true; payload: unknown }
  | { type: "res"; id: string; ok: false; error: { message: string; retryable?: boolean } };

interface Hello {
  server: { version: string };
  policy: { tickIntervalMs: number };
}

interface Link {
  phase: "signed-out" | "connecting" | "online" | "away";
  /** Why it is signed out. */
  problem?: string;
  version?: string;
}

const tokenKey = "holdfast.token";
const handshakePatienceMs = 10_000;

export const link = new Store<Link>({ phase: "signed-out" });

const requests = new Map<string, { resolve(payload: unknown): void; reject(fault: Refusal): void }>();
const listeners = new EventTarget();
let socket: WebSocket | undefined;
let lastRequest = 0;
let failures = 0;
let silenceMs = handshakePatienceMs;
/** Gives up on a silent socket, or opens the next one. */
let timer: number | undefined;

function after(milliseconds: number, action: () => void): void {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

function exchange(method: string, params: unknown): Promise<unknown> {
  const id = String(++lastRequest);
  socket?.send(JSON.stringify({ type: "req", id, method, params }));
  return new Promise((resolve, reject) => requests.set(id, { resolve, reject }));
}

function hangUp(): void {
  clearTimeout(timer);
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = undefined;
  for (const { reject } of requests.values())
    reject(new Refusal("the connection to the gateway was lost", true));
  requests.clear();
}

function tryAgain(): void {
  hangUp();
  link.patch({ phase: "away" });
  after(Math.min(100 * 1.5 ** failures++, 3000), connect);
}

async function greet(): Promise<void> {
  try {
    const hello = (await exchange("connect", {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "holdfast-control-ui", version: "1", platform: "web", mode: "ui" },
      role: "operator",
      scopes: ["operator.admin"],
      caps: ["tool-events", "exec-approvals"],
      auth: { token: localStorage.getItem(tokenKey) },
    })) as Hello;
    await exchange("sessions.subscribe", {});
    failures = 0;
    silenceMs = hello.policy.tickIntervalMs * 2;
    after(silenceMs, tryAgain);
    link.set({ phase: "online", version: hello.server.version });
  } catch (fault) {
    if (fault instanceof Refusal && !fault.retryable)
      signOut(`The gateway did not let you in (${fault.message}).`);
  }
}

function receive(frame: Frame): void {
  after(silenceMs, tryAgain);
  if (frame.type === "res") {
    const request = requests.get(frame.id);
    requests.delete(frame.id);
    if (frame.ok) request?.resolve(frame.payload);
    else request?.reject(new Refusal(frame.error.message, frame.error.retryable ?? false));
  } else if (frame.event === "connect.challenge") {
    void greet();
  } else {
    listeners.dispatchEvent(new CustomEvent(frame.event, { detail: frame.payload }));
  }
}

export function connect(): void {
  hangUp();
  if (!localStorage.getItem(tokenKey)) {
    link.patch({ phase: "signed-out" });
    return;
  }
  if (link.value.phase !== "away") link.set({ phase: "connecting" });
  silenceMs = handshakePatienceMs;
  socket = new WebSocket(new URL(".", location.href).href.replace(/^http/, "ws"));
  socket.onmessage = (event: MessageEvent<string>) => receive(JSON.parse(event.data));
  socket.onclose = tryAgain;
  after(silenceMs, tryAgain);
}

export function signIn(token: string): void {
  localStorage.setItem(tokenKey, token);
  connect();
}

export function signOut(problem?: string): void {
  localStorage.removeItem(tokenKey);
  hangUp();
  link.set({ phase: "signed-out", problem });
}

// Other tabs follow a sign-in or a sign-out.
addEventListener("storage", (event) => event.key === tokenKey && connect());

export const isOnline = (): boolean => link.value.phase === "online";

export function request<Name extends keyof Methods>(
  method: Name,
  params: Methods[Name][0],
): Promise<Methods[Name][1]> {
  if (!isOnline()) return Promise.reject(new Refusal("the gateway is not connected", true));
  return exchange(method, params) as Promise<Methods[Name][1]>;
}

/** Both return the function that stops listening. */
export function on<Name extends keyof Events>(
  event: Name,
  listener: (payload: Events[Name]) => void,
): () => void {
  const handle = (wrapped: Event) => listener((wrapped as CustomEvent<Events[Name]>).detail);
  listeners.addEventListener(event, handle);
  return () => listeners.removeEventListener(event, handle);
}

/** Calls `action` now if connected, and after each new handshake: events are not replayed, so one asks again. */
export function whenOnline(action: () => void): () => void {
  if (isOnline()) action();
  return link.watch(() => isOnline() && action());
}
