// Messages stay here, in IndexedDB, until the gateway acknowledges them. Each is sent under one key however
// often it is tried, so the gateway's record of that key keeps it from running twice.
import { randomId, reasonOf } from "../format";
import { isOnline, Refusal, request, whenOnline } from "../link/gateway";
import type { Upload } from "../link/protocol";
import { coalesced, Store } from "../store";

export interface Letter {
  id: string;
  session: string;
  text: string;
  files: Upload[];
  writtenAt: number;
  /** Why it is not sent until the user says so. */
  held?: string;
}

/** Well within the time for which the gateway remembers a key. */
const automaticMs = 24 * 3_600_000;
const retryMs = 1000;

export const outbox = new Store<Letter[]>([]);
/** Awaited before an acknowledged letter leaves `outbox`, so that the history can take its place on screen. */
export const onAcknowledged = new Set<(letter: Letter) => Promise<void>>();

const database = new Promise<IDBDatabase>((resolve, reject) => {
  const opening = indexedDB.open("holdfast");
  opening.onupgradeneeded = () => opening.result.createObjectStore("outbox", { keyPath: "id" });
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

async function stored<T>(use: (letters: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  const transaction = (await database).transaction("outbox", "readwrite", { durability: "strict" });
  const operation = use(transaction.objectStore("outbox"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(operation.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** The database is the truth, since other tabs share it. */
async function reload(): Promise<void> {
  const letters: Letter[] = await stored((all) => all.getAll());
  outbox.set(letters.sort((left, right) => left.writtenAt - right.writtenAt));
}

const otherTabs = new BroadcastChannel("holdfast-outbox");

async function change(use: (letters: IDBObjectStore) => IDBRequest): Promise<void> {
  await stored(use);
  otherTabs.postMessage(null);
  await reload();
}

export const discard = (letter: Letter): Promise<void> => change((all) => all.delete(letter.id));
const keep = (letter: Letter): Promise<void> => change((all) => all.put(letter));

async function deliver(letter: Letter): Promise<void> {
  if (Date.now() - letter.writtenAt > automaticMs)
    return keep({ ...letter, held: "it has waited for more than a day, and may have arrived before" });
  try {
    const { session: sessionKey, text: message, id: idempotencyKey, files: attachments } = letter;
    await request("chat.send", { sessionKey, message, idempotencyKey, attachments });
  } catch (fault) {
    if (fault instanceof Refusal && fault.retryable) throw fault;
    return keep({ ...letter, held: reasonOf(fault) });
  }
  await Promise.all([...onAcknowledged].map((tell) => tell(letter)));
  await discard(letter);
}

/** One at a time, so that they arrive in the order of writing. */
const flush = coalesced(async () => {
  try {
    await reload();
    while (isOnline()) {
      const next = outbox.value.find((letter) => !letter.held);
      if (!next) return;
      await deliver(next);
    }
  } catch {
    if (isOnline()) setTimeout(flush, retryMs);
  }
});

/** Resolves once the letter is safe in this browser. */
export async function release(letter: Omit<Letter, "writtenAt">): Promise<void> {
  const writtenAt = Math.max(Date.now(), (outbox.value.at(-1)?.writtenAt ?? 0) + 1);
  await keep({ ...letter, held: undefined, writtenAt });
  void flush();
}

export const post = (session: string, text: string, files: Upload[]): Promise<void> =>
  release({ id: randomId(), session, text, files });

otherTabs.onmessage = reload;
whenOnline(flush);
void flush();
