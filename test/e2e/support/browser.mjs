// Headless Chromium, from PATH or HOLDFAST_CHROMIUM.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE_MS } from "./wait.mjs";

export function launchBrowser() {
  const executablePath =
    process.env.HOLDFAST_CHROMIUM ??
    process.env.PATH.split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; install it, or set HOLDFAST_CHROMIUM");
  return chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/** A page in a profile of its own. `faults` gathers its exceptions and its breaches of the content policy. */
export async function newPage(browser, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  page.faults = [];
  page.on("pageerror", (fault) => page.faults.push(fault.stack));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && page.faults.push(line.text()));
  return page;
}

export async function signIn(page, gateway) {
  const { url } = await gateway.cliJson(["dashboard"]);
  await page.goto(url);
  await page.getByRole("heading", { level: 1, name: "main" }).waitFor();
  return url;
}
