import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { byteSize, shortKey } from "../format";
import { request } from "../link/gateway";
import { Action, complain } from "../parts/action";
import { Icon } from "../parts/icon";
import { maxUploadBytes, maxUploads, uploadOf } from "./attachments";
import { post } from "./outbox";

const maxTextBytes = 1024 * 1024;
const hasKeyboard = matchMedia("(pointer: fine)");

function faultOf(files: File[]): string | undefined {
  const empty = files.find((file) => file.size === 0);
  if (empty) return `${empty.name} is empty`;
  if (files.length > maxUploads) return `a message takes at most ${maxUploads} files`;
  if (files.reduce((sum, file) => sum + file.size, 0) > maxUploadBytes)
    return `the files of one message can have ${byteSize(maxUploadBytes)} in all`;
  return undefined;
}

export function Composer({ session, busy }: { session: string; busy: boolean }): JSX.Element {
  const draftKey = `holdfast.draft.${shortKey(session)}`;
  const [text, setText] = useState(() => sessionStorage.getItem(draftKey) ?? "");
  const [files, setFiles] = useState<File[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const ready = text.trim() !== "" || files.length > 0;

  useEffect(() => {
    if (hasKeyboard.matches) field.current?.focus();
  }, []);
  useLayoutEffect(() => {
    if (text && text.length < maxTextBytes) sessionStorage.setItem(draftKey, text);
    else sessionStorage.removeItem(draftKey);
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  function attach(event: Event, added: FileList | null | undefined): void {
    if (!added?.length) return;
    event.preventDefault();
    const all = [...files, ...added];
    const fault = faultOf(all);
    if (fault) complain(fault);
    else setFiles(all);
  }

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    if (!ready) return;
    if (new Blob([text]).size > maxTextBytes)
      return complain(`the text is longer than ${byteSize(maxTextBytes)}; attach it as a file`);
    setText("");
    setFiles([]);
    try {
      await post(session, text, await Promise.all(files.map(uploadOf)));
    } catch (fault) {
      setText((since) => text + since);
      setFiles(files);
      complain(fault);
    }
  }

  return (
    <form
      class="composer"
      onSubmit={send}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event, event.dataTransfer?.files)}
    >
      {files.length > 0 && (
        <div class="chips">
          {files.map((file) => (
            <Action
              key={file}
              kind="chip"
              icon="close"
              title={`Remove ${file.name}`}
              run={() => setFiles(files.filter((other) => other !== file))}
            >
              <bdi>{file.name}</bdi> <small>{byteSize(file.size)}</small>
            </Action>
          ))}
        </div>
      )}
      <input
        type="file"
        multiple
        hidden
        ref={picker}
        onChange={(event) => {
          attach(event, event.currentTarget.files);
          event.currentTarget.value = "";
        }}
      />
      <Action kind="quiet" icon="attach" title="Attach files" run={() => picker.current?.click()} />
      <textarea
        ref={field}
        rows={1}
        dir="auto"
        aria-label="Message"
        placeholder="Write a message, or /help"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onPaste={(event) => attach(event, event.clipboardData?.files)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      {busy && <Action icon="stop" title="Stop" run={() => request("chat.abort", { sessionKey: session })} />}
      <button type="submit" class="primary bare" aria-label="Send" title="Send (Enter)" disabled={!ready}>
        <Icon name="send" />
      </button>
    </form>
  );
}
