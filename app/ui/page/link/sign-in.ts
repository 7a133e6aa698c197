// A sign-in link holds a one-time code, so that the token is never in an address bar or the browser's history.
import { connect, isOnline, link, signIn } from "./gateway";

async function tokenFor(code: string): Promise<string | undefined> {
  const response = await fetch("sign-in", { method: "POST", body: code });
  return response.ok ? ((await response.json()) as { token: string }).token : undefined;
}

export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", location.pathname);
    const token = await tokenFor(code).catch(() => undefined);
    if (token) return signIn(token);
    if (!isOnline()) link.patch({ problem: "That link has expired, or has been used. Each works once." });
  }
  if (link.value.phase === "signed-out") connect();
}
