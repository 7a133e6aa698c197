// What the tests need to know about each API of llama.cpp's server.
import assert from "node:assert/strict";

export const MODEL_APIS = {
  "openai-completions": {
    path: "/v1/chat/completions",
    getTextDelta: (event) => event.choices?.[0]?.delta.content,
    getToolName: (tool) => tool.function.name,
    replaceSchema: (tool, parameters) => ({ ...tool, function: { ...tool.function, parameters } }),
    requiredToolChoice: "required",
  },
  "openai-responses": {
    path: "/v1/responses",
    getTextDelta: (event) => (event.type === "response.output_text.delta" ? event.delta : undefined),
    getToolName: (tool) => tool.name,
    replaceSchema: (tool, parameters) => ({ ...tool, parameters }),
    requiredToolChoice: "required",
  },
  "anthropic-messages": {
    path: "/v1/messages",
    getTextDelta: (event) => event.delta?.text,
    getToolName: (tool) => tool.name,
    replaceSchema: (tool, input_schema) => ({ ...tool, input_schema }),
    requiredToolChoice: { type: "any" },
  },
};

/** The text that the model has streamed in a recorded exchange. */
export function getGeneratedText(exchange) {
  const { getTextDelta } = Object.values(MODEL_APIS).find(({ path }) => path === exchange.path);
  return exchange.events.map((event) => getTextDelta(event) ?? "").join("");
}

/** Holdfast marks an answer that reached the server's output limit, and adds nothing else. */
export function assertAnswerIsGenerated(answer, exchange) {
  const generatedText = getGeneratedText(exchange).trim();
  assert.notEqual(generatedText, "", exchange.responseText);
  assert.equal(answer.replace(/\[Cut off at the model's output limit\.\]\s*$/, "").trim(), generatedText);
}

/** Returns a request with which the model can only call `exec` with `command`. llama.cpp streams the call. */
export function requireExecCall(api, body, command) {
  const { getToolName, replaceSchema, requiredToolChoice } = MODEL_APIS[api];
  const execTool = body.tools.find((tool) => getToolName(tool) === "exec");
  const schema = {
    type: "object",
    properties: { command: { const: command } },
    required: ["command"],
    additionalProperties: false,
  };
  return {
    ...body,
    tools: [replaceSchema(execTool, schema)],
    tool_choice: requiredToolChoice,
    parallel_tool_calls: false,
    chat_template_kwargs: { example_call: { name: "exec", arguments: { command } } },
  };
}
