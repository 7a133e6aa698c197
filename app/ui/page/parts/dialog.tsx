import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Action, type ActionProps } from "./action";

export function Dialog({
  title,
  close,
  children,
}: {
  title: string;
  close(): void;
  children: ComponentChildren;
}): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const dialog = element.current;
    dialog?.showModal();
    return () => {
      dialog?.close();
      opener?.focus();
    };
  }, []);
  return (
    <dialog ref={element} aria-label={title} onClose={close}>
      <header>
        <h2>{title}</h2>
        <Action kind="quiet" icon="close" title="Close" run={close} />
      </header>
      {children}
    </dialog>
  );
}

/** An action that asks first. `children` say what it will do. */
export function Confirm({
  question,
  run,
  children,
  ...button
}: ActionProps & { title: string; question: string }): JSX.Element {
  const [asking, setAsking] = useState(false);
  const close = () => setAsking(false);
  const proceed = () => {
    close();
    return run();
  };
  return (
    <>
      <Action {...button} run={() => setAsking(true)}>
        {button.icon ? undefined : button.title}
      </Action>
      {asking && (
        <Dialog title={question} close={close}>
          <p>{children}</p>
          <div class="actions">
            <Action kind="danger" run={proceed}>
              {button.title}
            </Action>
            <Action run={close}>Not now</Action>
          </div>
        </Dialog>
      )}
    </>
  );
}
