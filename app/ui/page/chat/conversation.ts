// One open session. The stored history is the truth; events say when to read it again, and carry what is
// not stored: the text and the tool output that are still growing.
import { reasonOf, shortKey } from "../format";
import { isOnline, on, request, whenOnline } from "../link/gateway";
import { type Events, type History, partsOf, type StoredMessage, textOf } from "../link/protocol";
import { coalesced, Store } from "../store";
import { onAcknowledged, post } from "./outbox";

const pageSize = 60;
const maxOutputLength = 64 * 1024;

interface View {
  history?: History;
  problem?: string;
  /** By tool call. */
  output: Record<string, string>;
  /** For screen readers, who are told an answer once, when it is whole. */
  lastAnswer?: string;
}

const positionOf = (message?: StoredMessage): number => message?.__openclaw.seq ?? 0;

/** Keeps the messages already shown, unless a gap or a reset parts them from the newest page. */
function joined(shown: History | undefined, newest: History): History {
  const last = positionOf(shown?.messages.at(-1));
  if (!shown || shown.sessionId !== newest.sessionId || positionOf(newest.messages[0]) > last + 1)
    return newest;
  const added = newest.messages.filter((message) => positionOf(message) > last);
  const messages = added.length > 0 ? [...shown.messages, ...added] : shown.messages;
  return { ...newest, messages, nextBefore: shown.nextBefore };
}

export class Conversation extends Store<View> {
  constructor(readonly key: string) {
    super({ output: {} });
  }

  /** The gateway expands a short key such as "main". */
  is(session: string): boolean {
    return shortKey(session) === shortKey(this.key) || session === this.value.history?.sessionKey;
  }

  readonly refresh = coalesced(async () => {
    try {
      const newest = await request("chat.history", { sessionKey: this.key, limit: pageSize });
      const output = newest.inFlightRun ? this.value.output : {};
      this.patch({ history: joined(this.value.history, newest), output, problem: undefined });
    } catch (fault) {
      if (isOnline()) this.patch({ problem: reasonOf(fault) });
    }
  });

  /** Returns the function that closes it. */
  open(): () => void {
    onAcknowledged.add(this.refresh);
    const stops = [
      () => onAcknowledged.delete(this.refresh),
      whenOnline(() => {
        // A command that outlived the gateway is shown again from its start.
        this.patch({ output: {} });
        void this.refresh();
      }),
      on("chat", (event) => this.is(event.sessionKey) && this.#onChat(event)),
      on(
        "agent",
        (event) => this.is(event.sessionKey) && event.stream === "tool" && this.#onTool(event.data),
      ),
      // Before the first answer the full key is not known.
      on("sessions.changed", (event) => (this.is(event.sessionKey) || !this.value.history) && this.refresh()),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  async loadEarlier(): Promise<void> {
    const before = this.value.history?.nextBefore;
    if (before === undefined) return;
    const page = await request("chat.history", { sessionKey: this.key, limit: pageSize, before });
    const { history } = this.value;
    if (history?.nextBefore !== before || history.sessionId !== page.sessionId) return;
    this.patch({
      history: { ...history, messages: [...page.messages, ...history.messages], nextBefore: page.nextBefore },
    });
  }

  /** Sends again what a notice answers: the message that began its turn, and any that joined the turn. */
  async resend(notice: StoredMessage): Promise<void> {
    const shown = () => this.value.history?.messages ?? [];
    const start = () =>
      shown().findIndex((message) => message.role === "user" && message.runId === notice.runId);
    while (start() < 0 && this.value.history?.nextBefore && shown()[0]?.runId === notice.runId)
      await this.loadEarlier();
    const turn = start() < 0 ? [] : shown().slice(start(), shown().indexOf(notice));
    const inputs = turn.filter((message) => message.source === "input");
    if (inputs.length === 0) throw new Error("this turn did not begin with a message of yours");
    const files = await Promise.all(
      inputs
        .flatMap((message) => partsOf(message, "attachment"))
        .map(async ({ fileName, mimeType, digest }) => ({
          fileName,
          mimeType,
          ...(await request("attachments.get", { digest })),
        })),
    );
    await post(this.key, inputs.map(textOf).join("\n\n"), files);
  }

  #onChat({ state, runId, message }: Events["chat"]): void {
    const { history } = this.value;
    const text = message ? textOf(message) : "";
    if (state !== "delta") {
      this.patch({ lastAnswer: text });
      void this.refresh();
    } else if (history) {
      this.patch({ history: { ...history, inFlightRun: { runId, text } } });
    }
  }

  #onTool({ toolCallId = "", partialResult }: Events["agent"]["data"]): void {
    const { output } = this.value;
    if (!partialResult) void this.refresh();
    const grown = partialResult ? (output[toolCallId] ?? "") + textOf(partialResult) : "";
    this.patch({ output: { ...output, [toolCallId]: grown.slice(-maxOutputLength) } });
  }
}
