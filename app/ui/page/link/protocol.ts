// The parts of the protocol that the page uses.
export type Part =
  | { type: "text"; text: string }
  | { type: "toolCall"; id: string; name: string; arguments: unknown }
  | { type: "attachment"; fileName: string; mimeType: string; sizeBytes: number; digest: string };
export type PartOf<Type extends Part["type"]> = Extract<Part, { type: Type }>;

export interface Message {
  role: "user" | "assistant" | "toolResult" | "system";
  source?: string;
  content: string | Part[];
  timestamp: number;
  runId?: string;
  toolCallId?: string;
  isError?: boolean;
}

export interface StoredMessage extends Message {
  __openclaw: { id: string; seq: number };
}

export interface Session {
  key: string;
  status: "running" | "queued" | "done" | "failed" | "killed";
  updatedAt?: number;
  label?: string;
  derivedTitle?: string;
  lastMessagePreview?: string;
  model?: string;
  channel?: string;
}

export interface History {
  sessionKey: string;
  sessionId?: string;
  sessionInfo: Session;
  messages: StoredMessage[];
  nextBefore?: number;
  pendingInputs: { items: { runId: string; message: Message }[] };
  inFlightRun?: { runId: string; text: string };
}

export interface Upload {
  fileName: string;
  mimeType: string;
  /** Base64. */
  content: string;
}

export type Decision = "allow-once" | "allow-always" | "deny";

export interface Approval {
  id: string;
  request: {
    command: string;
    cwd?: string;
    sessionKey: string;
    toolCallId: string;
    allowedDecisions: Decision[];
  };
  expiresAtMs: number;
}

export interface Boot {
  id: string;
  startedAt: number;
  seenAt: number;
  unclean: boolean;
  stoppedBy?: string;
}

export interface RecoveryDecision {
  at: number;
  subject: string;
  action: string;
  reason: string;
  session: string;
  run?: string;
  outcome?: string;
}

export interface BootReport {
  boot: Boot;
  decisions: RecoveryDecision[];
  decisionCount: number;
}

export interface Story {
  turn: { run: string; session: string; stage: string; outcome?: string; acceptedAt: number };
  events: { id: string; at: number; event: string; detail: string; recovery?: string }[];
  boots: Boot[];
}

interface Address {
  kind: string;
  name: string;
}

export interface Status {
  health: {
    phase: "serving" | "draining" | "halting" | "stopped";
    stopping?: { cause: string; restart: boolean; reason: string };
    storageFault?: string;
    breakerUntil?: number;
  };
  boot: Boot;
  drainLeft?: number;
  runningTurns: number;
  waitingTurns: number;
  actorCount: number;
  blockerCount: number;
  blockers: { actor: Address; what: string }[];
  actors: { actor: Address; mailbox: number; restarts: number; doing: string }[];
}

/** Since the boot. */
export interface Tally {
  count: number;
  seconds: number;
}

export interface Sample {
  status: Status;
  at: number;
  turns: Tally;
  commits: Tally;
}

export interface Task {
  id: string;
  runtime: string;
  status: string;
  title: string;
  sessionKey: string;
  childSessionKey?: string;
  createdAt: number;
  endedAt?: number;
  error?: string;
}

export interface Job {
  id: string;
  name: string;
  enabled: boolean;
  schedule:
    | { kind: "every"; everyMs: number }
    | { kind: "at"; at: string }
    | { kind: "cron"; expr: string; tz?: string };
  state: {
    nextRunAtMs?: number;
    runningAtMs?: number;
    lastRunAtMs?: number;
    lastRunStatus?: string;
    lastError?: string;
  };
}

export interface Delivery {
  id: string;
  channel: string;
  conversation: string;
  stage: "queued" | "failed" | "unknown";
  acceptedAt: number;
  reason: string;
  preview: string;
}

export interface Channel {
  state: string;
  running: boolean;
  lastError?: string;
  lastInboundAt?: number;
  lastOutboundAt?: number;
}

type None = Record<string, never>;

/** For each method, its parameters and its answer. */
export interface Methods {
  "actors.status": [None, Sample];
  "attachments.get": [{ digest: string }, { content: string }];
  "channels.start": [{ channel: string }, unknown];
  "channels.status": [None, { channels: Record<string, Channel>; parked: { channel: string }[] }];
  "channels.stop": [{ channel: string }, unknown];
  "chat.abort": [{ sessionKey: string; runId?: string }, unknown];
  "chat.history": [{ sessionKey: string; limit: number; before?: number }, History];
  "chat.send": [
    { sessionKey: string; message: string; idempotencyKey: string; attachments: Upload[] },
    unknown,
  ];
  "cron.list": [{ includeDisabled: true; limit: number }, { jobs: Job[]; total: number }];
  "cron.run": [{ id: string; mode: "force" }, { enqueued?: boolean; reason?: string }];
  "cron.update": [{ id: string; patch: { enabled: boolean } }, unknown];
  "exec.approval.list": [None, Approval[]];
  "exec.approval.resolve": [{ id: string; decision: Decision }, unknown];
  "gateway.restart.request": [{ reason: string; skipDeferral?: boolean }, unknown];
  "outbox.drop": [{ id: string }, unknown];
  "outbox.list": [{ limit: number }, { deliveries: Delivery[]; total: number }];
  "outbox.retry": [{ id: string }, unknown];
  "plugins.status": [None, { plugins: { name: string; state: string; mailbox: number; restarts: number }[] }];
  "recovery.report": [{ limit: number }, { boots: BootReport[]; hasMore: boolean }];
  "recovery.trace": [{ id: string }, { stories: Story[] }];
  "sessions.delete": [{ key: string }, unknown];
  "sessions.list": [
    { limit: number; search?: string; includeDerivedTitles: true; includeLastMessage: true },
    { sessions: Session[]; totalCount: number },
  ];
  "sessions.patch": [{ key: string; label: string | null }, unknown];
  "tasks.cancel": [{ taskId: string }, unknown];
  "tasks.get": [{ taskId: string }, { task: { terminalSummary?: string; progressSummary?: string } }];
  "tasks.list": [{ limit: number; status?: string | string[] }, { tasks: Task[] }];
}

export interface Events {
  chat: { sessionKey: string; runId: string; state: string; message?: Message };
  agent: {
    sessionKey: string;
    stream: string;
    data: { phase?: string; toolCallId?: string; partialResult?: Pick<Message, "content"> };
  };
  "sessions.changed": { sessionKey: string };
  "exec.approval.requested": unknown;
  "exec.approval.resolved": unknown;
  task: unknown;
}

export function partsOf<Type extends Part["type"]>(
  message: Pick<Message, "content">,
  type: Type,
): PartOf<Type>[] {
  const parts: Part[] =
    typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  return parts.filter((part): part is PartOf<Type> => part.type === type);
}

export const textOf = (message: Pick<Message, "content">): string =>
  partsOf(message, "text")
    .map((part) => part.text)
    .join("\n");
