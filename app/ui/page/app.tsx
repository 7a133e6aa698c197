import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { reasonOf, sentence } from "./format";
import { link, signOut } from "./link/gateway";
import { approvals } from "./link/watched";
import { Action, Complaint } from "./parts/action";
import { Banner } from "./parts/banner";
import { Confirm } from "./parts/dialog";
import { Icon } from "./parts/icon";
import { Problem } from "./parts/pieces";
import { chatLink, route, type ViewName, viewNames } from "./route";
import { useStore } from "./store";
import { ActorsView } from "./views/actors";
import { ChatView } from "./views/chat";
import { RecoveryView } from "./views/recovery";
import { SignInView } from "./views/sign-in";
import { WorkView } from "./views/work";

const views: Record<ViewName, () => JSX.Element> = {
  chat: ChatView,
  recovery: RecoveryView,
  work: WorkView,
  actors: ActorsView,
};

const themeKey = "holdfast.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Returns the function that flips the theme. Flipping back to the system's follows the system again. */
function useTheme(): () => void {
  const [theme, setTheme] = useState(localStorage.getItem(themeKey) ?? "");
  useLayoutEffect(() => {
    localStorage.setItem(themeKey, theme);
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  return () => {
    const [system, other] = prefersDark.matches ? ["dark", "light"] : ["light", "dark"];
    setTheme((theme || system) === system ? other : "");
  };
}

function CurrentView({ name }: { name: ViewName }): JSX.Element {
  const [fault, retry] = useErrorBoundary();
  const View = views[name];
  return fault ? <Problem text={`this view failed: ${reasonOf(fault)}`} retry={retry} /> : <View />;
}

export function App(): JSX.Element {
  const { phase, problem, version } = useStore(link);
  const { view, session } = useStore(route);
  const asked = useStore(approvals).data?.length ?? 0;
  const flipTheme = useTheme();
  useEffect(() => {
    document.title = `${asked > 0 ? `(${asked}) ` : ""}${sentence(view)} · Holdfast`;
  }, [view, asked]);
  if (phase === "signed-out") return <SignInView problem={problem} />;
  return (
    <div class="shell">
      <nav class="rail" aria-label="Views">
        <img src="icon.svg" alt="Holdfast" title={`Holdfast ${version ?? ""}`} width={32} height={32} />
        {viewNames.map((name) => (
          <a
            key={name}
            href={name === "chat" ? chatLink(session) : `#${name}`}
            aria-current={name === view ? "page" : undefined}
          >
            <Icon name={name} />
            {sentence(name)}
            {name === "work" && asked > 0 && (
              <b>
                {asked}
                <span class="unseen"> to approve</span>
              </b>
            )}
          </a>
        ))}
        <Action kind="quiet" icon="theme" title="Switch between light and dark" run={flipTheme} />
        <Confirm
          kind="quiet"
          icon="leave"
          title="Sign out"
          question="Sign out of this browser?"
          run={() => signOut()}
        >
          You will need a new link, or the token, to sign in again.
        </Confirm>
      </nav>
      <main>
        <Banner />
        <CurrentView key={view} name={view} />
      </main>
      <Complaint />
    </div>
  );
}
