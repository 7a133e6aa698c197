import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { clock } from "../format";
import { link } from "../link/gateway";
import type { Boot } from "../link/protocol";
import { vitals } from "../link/watched";
import { useStore } from "../store";

const newsMs = 12_000;

/** The boot that took over while this page was open, for a short while. */
function useNewBoot(boot?: Boot): Boot | undefined {
  const known = useRef<string | undefined>(undefined);
  const [fresh, setFresh] = useState<Boot>();
  useEffect(() => {
    if (known.current) setFresh(boot);
    known.current = boot?.id;
    const timer = setTimeout(() => setFresh(undefined), newsMs);
    return () => clearTimeout(timer);
  }, [boot?.id]);
  return fresh;
}

/** One quiet line about the gateway, when there is something to say. */
export function Banner(): JSX.Element {
  const { phase } = useStore(link);
  const status = useStore(vitals).data?.status;
  const newBoot = useNewBoot(status?.boot);
  const { storageFault, stopping, breakerUntil } = status?.health ?? {};
  const line = (tone: string, text: ComponentChildren) => (
    <p class={`banner ${tone}`}>
      {text} {phase === "online" && <a href="#recovery">Details</a>}
    </p>
  );
  const news = () => {
    if (phase === "away")
      return line(
        "warn",
        "Reconnecting to the gateway. What you send is kept, and goes out when it is back.",
      );
    if (storageFault) return line("bad", `The gateway cannot store anything: ${storageFault}.`);
    if (stopping)
      return line(
        "warn",
        `The gateway is finishing its work before it ${stopping.restart ? "restarts" : "stops"}. What you send is kept.`,
      );
    if (newBoot)
      return line("good", `The gateway ${newBoot.unclean ? "is back after a crash" : "has restarted"}.`);
    if (breakerUntil)
      return line("warn", `After repeated crashes, channels are held back until ${clock(breakerUntil)}.`);
    return undefined;
  };
  return (
    <div role="status" aria-label="Gateway">
      {news()}
    </div>
  );
}
