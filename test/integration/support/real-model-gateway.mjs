import { startGateway } from "../../e2e/support/gateway.mjs";
import { UNRESTRICTED } from "../../e2e/support/tools.mjs";
import { PEER_TIMEOUT_MS } from "./peer-process.mjs";
import { RecordingProxy } from "./recording-proxy.mjs";

/**
 * A gateway whose only model is `llamaServer`, behind a recording proxy. `tools` is that part of the config.
 */
export async function startRealModelGateway(
  t,
  llamaServer,
  { api = "openai-completions", contextWindow = 8192, tools = UNRESTRICTED.tools } = {},
) {
  const modelProxy = await RecordingProxy.start(t, llamaServer.origin);
  const provider = {
    api,
    baseUrl: `${modelProxy.origin}/v1`,
    timeoutSeconds: PEER_TIMEOUT_MS / 1000,
    models: [{ id: "smollm2", contextWindow, maxTokens: 48 }],
  };
  const gateway = await startGateway(t, {
    config: {
      gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } },
      models: { providers: { mock: null, "llama-cpp": provider } },
      agents: { defaults: { model: { primary: "llama-cpp/smollm2" } } },
      tools,
    },
  });
  return { gateway, modelProxy };
}
