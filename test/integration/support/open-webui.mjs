import { freePort } from "../../e2e/support/ports.mjs";
import { getPeerPath, startPeerProcess } from "./peer-process.mjs";

export const ADMIN = { email: "admin@example.com", password: "integration-test-password" };

/** Open WebUI on its default settings, except for those below. Resolves to its origin. */
export async function startOpenWebUi(t, { baseUrl, apiKey }) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const stop = await startPeerProcess({
    program: getPeerPath("open-webui/bin/open-webui"),
    args: ["serve", "--host", "127.0.0.1", "--port", String(port)],
    env: {
      OPENAI_API_BASE_URL: baseUrl,
      OPENAI_API_KEY: apiKey,
      DATA_DIR: ".",
      WEBUI_ADMIN_EMAIL: ADMIN.email,
      WEBUI_ADMIN_PASSWORD: ADMIN.password,
      // No update check, no connection to Ollama's default port, and no download of an embedding model.
      OFFLINE_MODE: "true",
      ENABLE_OLLAMA_API: "false",
      RAG_EMBEDDING_ENGINE: "openai",
    },
    healthUrl: `${origin}/health`,
  });
  t.after(stop);
  return origin;
}
