// A durable turn on Restate: a keyed object that stores the conversation and journals its model call.
// usage: restate-service.mjs MODULES_FOLDER MODEL_URL PORT
import http from "node:http";
import http2 from "node:http2";
import { createRequire } from "node:module";

const [modules, modelUrl, port] = process.argv.slice(2);
const sdk = createRequire(`${modules}/`)("@restatedev/restate-sdk");

function askModel(messages) {
  return new Promise((resolve, reject) => {
    const call = http.request(`${modelUrl}/chat/completions`, { method: "POST" }, (response) => {
      let stream = "";
      response.setEncoding("utf8");
      response.on("data", (part) => {
        stream += part;
      });
      response.on("end", () => {
        let answer = "";
        for (const [, data] of stream.matchAll(/^data: (\{.*)$/gm))
          answer += JSON.parse(data).choices[0].delta.content ?? "";
        resolve(answer);
      });
    });
    call.on("error", reject).end(JSON.stringify({ stream: true, messages }));
  });
}

async function say(context, text) {
  const conversation = (await context.get("conversation")) ?? [];
  conversation.push({ role: "user", content: text });
  const answer = await context.run("ask the model", () => askModel(conversation));
  conversation.push({ role: "assistant", content: answer });
  context.set("conversation", conversation);
  return answer;
}

const services = [sdk.object({ name: "chat", handlers: { say } })];
http2
  .createServer(sdk.createEndpointHandler({ services, logger: () => {} }))
  .listen(Number(port), "127.0.0.1");
