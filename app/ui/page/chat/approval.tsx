import type { JSX } from "preact";
import { clock } from "../format";
import { request } from "../link/gateway";
import type { Approval, Decision } from "../link/protocol";
import { Action } from "../parts/action";
import { Icon } from "../parts/icon";
import { SessionLink } from "../parts/pieces";

const labels: Record<Decision, string> = {
  "allow-once": "Allow once",
  "allow-always": "Always allow",
  deny: "Deny",
};

/** Shows characters that could hide or reorder part of the command that is being approved. */
const revealed = (command: string): string =>
  command.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

export function ApprovalCard({
  approval,
  elsewhere,
}: {
  approval: Approval;
  elsewhere?: boolean;
}): JSX.Element {
  const { command, cwd, sessionKey, allowedDecisions } = approval.request;
  return (
    <section class="callout warn" aria-label="Approval">
      <h3>
        <Icon name="shield" /> May the agent run this?
      </h3>
      <pre role="alert">{revealed(command)}</pre>
      <p class="faint">
        {elsewhere && (
          <>
            <SessionLink session={sessionKey} /> ·{" "}
          </>
        )}
        {cwd && `In ${cwd} · `}Expires at {clock(approval.expiresAtMs)}
      </p>
      <div class="actions">
        {allowedDecisions.map((decision) => (
          <Action
            key={decision}
            kind={decision === "allow-once" ? "primary" : undefined}
            run={() => request("exec.approval.resolve", { id: approval.id, decision })}
          >
            {labels[decision]}
          </Action>
        ))}
      </div>
    </section>
  );
}
