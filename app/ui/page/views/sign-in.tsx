import type { JSX } from "preact";
import { signIn } from "../link/gateway";

export function SignInView({ problem }: { problem?: string }): JSX.Element {
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(String(new FormData(event.currentTarget).get("token")).trim());
        }}
      >
        <img src="icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to Holdfast</h1>
        {problem && (
          <p class="callout bad" role="alert">
            {problem}
          </p>
        )}
        <p>Run this where the gateway runs, and open the link that it prints:</p>
        <pre>holdfast dashboard</pre>
        <label for="token">Or paste the gateway's token</label>
        <div class="inline">
          <input id="token" name="token" type="password" autocomplete="current-password" required />
          <button type="submit" class="primary">
            Sign in
          </button>
        </div>
      </form>
    </main>
  );
}
