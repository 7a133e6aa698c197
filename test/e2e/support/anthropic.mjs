// A Messages API server that binds each thinking block to the prefix of its request, as current Claude models do.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const BINDING_BETA = "thinking-binding-controls-2026-08-01";

/** Cache marks move, and earlier thinking blocks are no part of the prefix. */
function signPrefix({ system, tools, messages }, messageCount) {
  const prefix = JSON.stringify([system, tools, messages.slice(0, messageCount)], (key, value) => {
    if (key === "cache_control") return undefined;
    return Array.isArray(value) ? value.filter((item) => item?.type !== "thinking") : value;
  });
  return createHash("sha256").update(prefix).digest("base64");
}

function listThinkingBlocks(body) {
  return body.messages.flatMap(({ content }, index) =>
    content
      .filter(({ type }) => type === "thinking")
      .map(({ signature }) => ({ isBound: signature === signPrefix(body, index) })),
  );
}

/** `respond(body)` returns `{ blocks, stopReason }`; a signed thinking block is put before the blocks. */
export async function startAnthropicMock(t, respond) {
  const mock = { requests: [], rejectionCount: 0, respond };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const thinkingBlocks = listThinkingBlocks(body);
    const dropsBlocks =
      body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block" &&
      request.headers["anthropic-beta"]?.includes(BINDING_BETA);
    if (!dropsBlocks && thinkingBlocks.some(({ isBound }) => !isBound)) {
      mock.rejectionCount++;
      const message =
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
      return response
        .writeHead(400)
        .end(JSON.stringify({ error: { type: "invalid_request_error", message } }));
    }
    mock.requests.push({ body, thinkingBlocks });
    const { blocks, stopReason = "end_turn" } = mock.respond(body);
    const sendEvent = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    const thinking = { type: "thinking", thinking: "", signature: signPrefix(body, body.messages.length) };
    for (const [index, content_block] of [thinking, ...blocks].entries()) {
      sendEvent({ type: "content_block_start", index, content_block });
      sendEvent({ type: "content_block_stop", index });
    }
    sendEvent({ type: "message_delta", delta: { stop_reason: stopReason } });
    sendEvent({ type: "message_stop" });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  mock.url = `http://127.0.0.1:${server.address().port}`;
  return mock;
}
