import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { reasonOf, sentence } from "../format";
import { Store, useStore } from "../store";
import { Icon, type IconName } from "./icon";

const complaint = new Store<string | undefined>(undefined);

export const complain = (fault: unknown): void => complaint.set(sentence(reasonOf(fault)));

/** Why the latest action failed. It stays until it is dismissed, or the next action begins. */
export function Complaint(): JSX.Element | null {
  const text = useStore(complaint);
  if (!text) return null;
  return (
    <div class="complaint" role="alert">
      {text}
      <Action kind="quiet" icon="close" title="Dismiss" run={() => complaint.set(undefined)} />
    </div>
  );
}

export interface ActionProps {
  run(): unknown;
  kind?: "primary" | "danger" | "quiet" | "link" | "chip";
  icon?: IconName;
  /** Its name, if it shows only an icon. */
  title?: string;
  disabled?: boolean;
  children?: ComponentChildren;
}

/** A button that cannot be pressed again while its work is under way, and that reports a failure. */
export function Action({ run, kind, icon, title, disabled, children }: ActionProps): JSX.Element {
  const [busy, setBusy] = useState(false);
  const press = async () => {
    if (busy) return;
    setBusy(true);
    complaint.set(undefined);
    try {
      await run();
    } catch (fault) {
      complain(fault);
    }
    setBusy(false);
  };
  return (
    <button
      type="button"
      class={`${kind ?? ""} ${children ? "" : "bare"}`}
      title={title}
      aria-label={children ? undefined : title}
      aria-busy={busy}
      disabled={disabled}
      onClick={press}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
