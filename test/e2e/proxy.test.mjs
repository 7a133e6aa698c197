// config/nginx.conf itself, in Debian's nginx, with only its ports, name and certificate changed.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { launchBrowser, newPage } from "./support/browser.mjs";
import { Client, createGateway, freePort, hold, times, until } from "./support/gateway.mjs";

/** Not a loopback name, so the gateway takes it only once it is listed. */
const NAME = "holdfast.example.com";

async function startBehindProxy(t, options) {
  const gateway = await createGateway(t, options);
  const port = await freePort();
  const [folder, origin] = [join(gateway.dir, "nginx"), `https://${NAME}:${port}`];
  const allowedOrigins = [origin, `https://127.0.0.1:${port}`];
  const http = { endpoints: { chatCompletions: { enabled: true } } };
  gateway.configure({ gateway: { controlUi: { allowedOrigins }, http } });
  await gateway.start();

  mkdirSync(folder);
  const certify = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=${NAME}`;
  execFileSync("openssl", `${certify} -keyout privkey.pem -out fullchain.pem`.split(" "), {
    cwd: folder,
    stdio: "pipe",
  });
  const site = readFileSync("config/nginx.conf", "utf8")
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replace("127.0.0.1:18789", `127.0.0.1:${gateway.port}`)
    .replaceAll("/etc/ssl/holdfast", folder);
  assert.deepEqual(
    site.match(/^\s*(listen|proxy_pass) [^;]*/gm).map((line) => line.trim()),
    [`listen 127.0.0.1:${port} ssl`, `proxy_pass http://127.0.0.1:${gateway.port}`],
  );
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid pid; events {} http { access_log off; ${scratch.join(" ")}\n${site} }`,
  );
  const nginx = spawn("/usr/sbin/nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  t.after(() => nginx.kill("SIGKILL"));

  const tls = ({ headers, ...more } = {}) => ({
    ca: readFileSync(join(folder, "fullchain.pem")),
    servername: NAME,
    agent: false,
    headers: { host: `${NAME}:${port}`, ...headers },
    ...more,
  });
  const proxy = {
    port,
    origin,
    bearer: { authorization: `Bearer ${gateway.token}` },
    async fetch(path, { body, ...more } = {}) {
      const method = body ? "POST" : "GET";
      const sent = request(`https://127.0.0.1:${port}${path}`, tls({ method, ...more })).end(body);
      return (await once(sent, "response"))[0];
    },
    status: async (path, more) => (await proxy.fetch(path, more)).resume().statusCode,
    async open(more) {
      const client = await Client.open(`wss://127.0.0.1:${port}`, tls(more));
      t.after(() => client.close());
      return client;
    },
    async connect(token = gateway.token, more = {}) {
      const client = await proxy.open(more);
      await client.handshake(token);
      return client;
    },
  };
  await until(() => {
    assert.equal(nginx.exitCode, null);
    return proxy.status("/healthz").catch(() => false);
  });
  return { gateway, proxy };
}

test("through the proxy, a turn survives kill -9 and a completion streams", async (t) => {
  const { gateway, proxy } = await startBehindProxy(t, { script: hold });
  const { runId } = await (await proxy.connect()).send("main", "hello");
  await gateway.model.next();
  await gateway.kill();
  assert.equal(await proxy.status("/healthz"), 502);
  await gateway.start();
  (await gateway.model.next()).say("back");
  assert.equal((await (await proxy.connect()).wait(runId)).text, "back");

  // Larger than nginx takes by default.
  const picture = Buffer.concat([Buffer.from("GIF89a"), randomBytes(1_200_000)]).toString("base64");
  const content = [
    { type: "text", text: "go" },
    { type: "image_url", image_url: { url: `data:image/gif;base64,${picture}` } },
  ];
  const body = JSON.stringify({ model: "holdfast", stream: true, messages: [{ role: "user", content }] });
  const pending = proxy.fetch("/v1/chat/completions", { headers: proxy.bearer, body });
  const call = await gateway.model.next();
  call.stream("first words");
  let streamed = "";
  (await pending).on("data", (part) => {
    streamed += part;
  });
  await until(() => streamed.includes("first words"));
  call.say(", and the rest");
  await until(() => streamed.includes("[DONE]"));
});

test("through the proxy, the page signs in and chats", async (t) => {
  const { gateway, proxy } = await startBehindProxy(t);
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await newPage(browser, { ignoreHTTPSErrors: true, serviceWorkers: "block" });
  const { url } = await gateway.cliJson(["dashboard"]);
  await page.goto(`https://127.0.0.1:${proxy.port}/${new URL(url).hash}`);
  await page.getByRole("textbox", { name: "Message" }).fill("hello");
  await page.keyboard.press("Enter");
  await page.getByRole("region", { name: "Messages" }).getByText("echo: hello").waitFor();
});

test("a proxied peer needs the token, whatever it claims, and other sites are refused", async (t) => {
  const { gateway, proxy } = await startBehindProxy(t);
  const local = { host: "localhost", "x-forwarded-for": "127.0.0.1", "x-real-ip": "127.0.0.1" };
  for (const headers of [{}, local]) {
    assert.equal(await proxy.status("/metrics", { headers }), 401);
    await assert.rejects(
      proxy.connect("", { headers }),
      (refusal) => refusal.details.code === "AUTH_TOKEN_MISSING",
    );
  }
  assert.equal(await proxy.status("/metrics", { headers: proxy.bearer }), 200);

  await proxy.connect(gateway.token, { origin: proxy.origin });
  const foreign = { origin: "https://other.example" };
  await assert.rejects(proxy.open(foreign), /connection closed/);
  assert.equal(await proxy.status("/metrics", { headers: { ...proxy.bearer, ...foreign } }), 403);

  gateway.configure({ gateway: { controlUi: { allowedOrigins: null } } });
  await until(async () => (await proxy.status("/")) === 403);
  assert.match(await text(await proxy.fetch("/")), /allowedOrigins/);
});

test("one client's wrong tokens and idle connections lock nobody else out", async (t) => {
  const { gateway, proxy } = await startBehindProxy(t);
  const guesser = { localAddress: "127.0.0.2" };
  const guess = () => proxy.status("/metrics", { ...guesser, headers: { authorization: "Bearer wrong" } });
  await until(async () => (await guess()) === 429);
  let guessing = true;
  const guesses = times(20, async () => {
    while (guessing) await guess();
  });
  try {
    assert.equal((await (await proxy.connect()).turn("main", "hello")).text, "echo: hello");
    assert.equal(await proxy.status("/metrics", { headers: proxy.bearer }), 200);
  } finally {
    guessing = false;
    await Promise.all(guesses);
  }

  const hoarder = { localAddress: "127.0.0.3" };
  await Promise.all(times(64, () => proxy.connect(gateway.token, hoarder)));
  assert.equal(await proxy.status("/healthz", hoarder), 429);
  assert.equal(await proxy.status("/healthz"), 200);
});
