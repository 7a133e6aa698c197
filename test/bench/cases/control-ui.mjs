// How long the page takes to open, from navigation until the newest message and the list are drawn.
import { launchBrowser, newPage, signIn } from "../../e2e/support/browser.mjs";
import { inParallel, percentile } from "../bench.mjs";

/** Runs in the page, so that the driver's own round trips are not counted. */
function timeOpening(newest) {
  window.opened = new Promise((resolve) => {
    new MutationObserver(() => {
      if (
        document.querySelector(".column")?.textContent.includes(newest) &&
        document.querySelector(".sessions li")
      )
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, subtree: true });
  });
}

export async function run(bench) {
  const browser = await launchBrowser();
  const rows = [];
  try {
    for (const [messages, sessions] of [
      [100, 100],
      [bench.size(10_000), 100],
      [100, bench.size(10_000)],
    ]) {
      const gateway = await bench.gateway({
        // With a small window, compaction keeps the requests that fill the long session short.
        config: { models: { providers: { mock: { models: [{ id: "scripted", contextWindow: 24_000 }] } } } },
        script: (call) =>
          call.say(
            `**${bench.text(12)}** ${bench.text(200)}\n\n- \`${bench.text(20)}\`\n- ${bench.text(40)}`,
          ),
      });
      await inParallel(sessions - 1, 32, (index) => gateway.client.turn(`s${index}`, bench.text(80)));
      for (let sent = 2; sent < messages; sent += 2) await gateway.client.turn("main", bench.text(80));
      const newest = bench.text(40);
      await gateway.client.turn("main", newest);

      const page = await newPage(browser);
      await signIn(page, gateway);
      await page.addInitScript(timeOpening, newest);
      const samples = [];
      while (samples.length < 5) {
        await page.reload({ waitUntil: "commit" });
        samples.push(await page.evaluate(() => window.opened));
      }
      const openMs = percentile(samples, 0.5);
      rows.push({
        messages,
        sessions,
        "open ms": openMs,
        "against the small store": openMs / (rows[0]?.["open ms"] ?? openMs),
      });
      await page.close();
    }
  } finally {
    await browser.close();
  }
  return rows;
}
