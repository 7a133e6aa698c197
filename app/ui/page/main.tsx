import { render } from "preact";
import { App } from "./app";
import { signInFromLink } from "./link/sign-in";

addEventListener("hashchange", signInFromLink);
signInFromLink().then(() => render(<App />, document.body));
// Absent on plain HTTP from another machine, where the page simply needs the gateway in order to load.
navigator.serviceWorker?.register("offline.js");
