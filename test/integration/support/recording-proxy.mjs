import { once } from "node:events";
import { createServer, request as sendRequest } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** A loopback proxy for JSON requests, which records each POST and its response. */
export class RecordingProxy {
  /** Each is `{ path, headers, body, status, responseText, events, completed }`. `events` are the parsed SSE data. */
  exchanges = [];
  /** Applied to the next POST only: takes its body, and returns the body to forward. */
  rewriteNextRequest;
  /** Applied to the next POST only: once this is true of the exchange, its response stalls. */
  stallNextResponseWhen;

  /** It stops when the test `t` ends. */
  static async start(t, upstreamOrigin) {
    const proxy = new RecordingProxy();
    const server = createServer((request, response) =>
      proxy.#forwardRequest(upstreamOrigin, request, response).catch(() => response.destroy()),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    proxy.origin = `http://127.0.0.1:${server.address().port}`;
    return proxy;
  }

  async #forwardRequest(upstreamOrigin, request, response) {
    const exchange = {
      path: request.url,
      headers: request.headers,
      responseText: "",
      events: [],
      completed: false,
    };
    let payload = await text(request);
    let shouldStall;
    if (request.method === "POST") {
      exchange.body = JSON.parse(payload);
      this.exchanges.push(exchange);
      if (this.rewriteNextRequest) payload = JSON.stringify(this.rewriteNextRequest(exchange.body));
      shouldStall = this.stallNextResponseWhen;
      this.rewriteNextRequest = this.stallNextResponseWhen = undefined;
    }
    const {
      host,
      "content-length": _length,
      "accept-encoding": _encoding,
      expect,
      ...headers
    } = request.headers;
    const outgoing = sendRequest(upstreamOrigin + request.url, {
      method: request.method,
      headers,
      agent: false,
    });
    outgoing.on("error", () => response.destroy());
    response.on("close", () => outgoing.destroy());
    const [upstream] = await once(outgoing.end(payload), "response");
    upstream.on("error", () => response.destroy());
    exchange.status = upstream.statusCode;
    response.writeHead(upstream.statusCode, { "content-type": upstream.headers["content-type"] });
    let isStalled = false;
    for await (const line of createInterface({ input: upstream })) {
      if (isStalled) continue;
      exchange.responseText += `${line}\n`;
      if (line.startsWith("data: {")) exchange.events.push(JSON.parse(line.slice("data: ".length)));
      response.write(`${line}\n`);
      // An empty line ends an event.
      isStalled = line === "" && shouldStall?.(exchange);
    }
    if (isStalled) return;
    exchange.completed = true;
    response.end();
  }
}
