import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Message, type PartOf, textOf } from "../link/protocol";
import { Icon } from "../parts/icon";
import { Badge } from "../parts/pieces";

interface Props {
  call: PartOf<"toolCall">;
  result?: Message;
  output?: string;
  awaitsApproval: boolean;
}

/** The argument that says most about a call: its command, path or address. */
function gistOf(given: unknown): string {
  const fields: Record<string, unknown> = Object(given);
  const telling = ["command", "path", "url", "task", "action"].map((name) => fields[name]);
  return [given, ...telling, ...Object.values(fields)].find((value) => typeof value === "string") ?? "";
}

export function ToolCall({ call, result, output, awaitsApproval }: Props): JSX.Element {
  const [chosen, setChosen] = useState<boolean>();
  const tail = useRef<HTMLPreElement>(null);
  const open = chosen ?? (!result && Boolean(output));
  const text = result ? textOf(result) : output;
  const gist = gistOf(call.arguments);
  useLayoutEffect(() => {
    if (output) tail.current?.scrollTo(0, tail.current.scrollHeight);
  }, [output]);
  return (
    <div class="tool">
      <button type="button" aria-expanded={open} onClick={() => setChosen(!open)}>
        <Icon name="next" />
        <strong>{call.name}</strong>
        <code>{gist.slice(0, 200)}</code>
        <Badge
          state={result ? (result.isError ? "failed" : "done") : awaitsApproval ? "waiting" : "running"}
        />
      </button>
      {open && (gist.length > 60 || Object.keys(Object(call.arguments)).length > 1) && (
        <pre class="arguments">{JSON.stringify(call.arguments, null, 2)}</pre>
      )}
      {open && <pre ref={tail}>{text || (result ? "No output." : "No output yet.")}</pre>}
    </div>
  );
}
