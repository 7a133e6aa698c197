// An OAuth authorization server that approves every valid request, and protects a stateless MCP mock.
import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { startStatelessMock } from "./mcp-stateless-mock.mjs";

const sendJson = (response, status, body, headers) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

class AuthorizationServer {
  clients = new Map();
  /** Each maps a valid code or token to its authorization request. */
  codes = new Map();
  accessTokens = new Map();
  refreshTokens = new Map();
  issuedTokens = [];
  refreshCount = 0;
  expiresIn = 3600;
  isAvailable = true;

  register(client) {
    assert.equal(client.application_type, "native");
    const client_id = randomUUID();
    this.clients.set(client_id, client);
    return { ...client, client_id };
  }

  authorize(query) {
    assert.ok(this.clients.get(query.client_id).redirect_uris.includes(query.redirect_uri));
    assert.deepEqual([query.response_type, query.code_challenge_method], ["code", "S256"]);
    const code = randomUUID();
    this.codes.set(code, query);
    return `${query.redirect_uri}?${new URLSearchParams({ code, state: query.state, iss: this.metadata.issuer })}`;
  }

  issueTokens(form, authorization) {
    const { secret } = this.clients.get(form.client_id);
    assert.equal(authorization, secret && `Basic ${btoa(`${form.client_id}:${secret}`)}`);
    const isRefresh = form.grant_type === "refresh_token";
    if (isRefresh) this.refreshCount++;
    const [grants, key] = isRefresh ? [this.refreshTokens, form.refresh_token] : [this.codes, form.code];
    const grant = grants.get(key);
    assert.ok(grants.delete(key), `unknown grant ${key}`);
    assert.equal(form.resource, grant.resource);
    if (!isRefresh) {
      assert.equal(createHash("sha256").update(form.code_verifier).digest("base64url"), grant.code_challenge);
      assert.equal(form.redirect_uri, grant.redirect_uri);
    }
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    this.issuedTokens.push(access_token, refresh_token);
    this.accessTokens.set(access_token, grant);
    this.refreshTokens.set(refresh_token, grant);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: this.expiresIn };
  }

  handle(request, response, body) {
    if (!this.isAvailable) return response.writeHead(503).end();
    const { pathname, searchParams } = new URL(request.url, this.metadata.issuer);
    const form = Object.fromEntries(new URLSearchParams(body));
    if (pathname === "/tenant/.well-known/openid-configuration")
      return sendJson(response, 200, this.metadata);
    if (pathname === "/register") return sendJson(response, 201, this.register(JSON.parse(body)));
    if (pathname === "/authorize")
      return response.writeHead(302, { location: this.authorize(Object.fromEntries(searchParams)) }).end();
    if (pathname === "/token")
      return sendJson(response, 200, this.issueTokens(form, request.headers.authorization));
    if (pathname === "/revoke")
      return response.writeHead(this.refreshTokens.delete(form.token) ? 200 : 400).end();
    response.writeHead(404).end();
  }
}

/** Resolves to `{ oauth, mcp }`. The tool `query` requires the scope "write". */
export async function startProtectedMock(t) {
  const oauth = new AuthorizationServer();
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    try {
      oauth.handle(request, response, body);
    } catch (error) {
      sendJson(response, 400, { error: "invalid_grant", error_description: error.message });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  oauth.metadata = {
    issuer: `${origin}/tenant`,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    revocation_endpoint: `${origin}/revoke`,
    code_challenge_methods_supported: ["S256"],
    authorization_response_iss_parameter_supported: true,
  };

  const mcp = await startStatelessMock(t);
  mcp.resourceMetadata = {
    resource: mcp.url,
    authorization_servers: [oauth.metadata.issuer],
    scopes_supported: ["read"],
  };
  mcp.intercept = (request, response) => {
    if (request.url === "/metadata") return sendJson(response, 200, mcp.resourceMetadata);
    const token = request.headers.authorization?.slice("Bearer ".length);
    const grant = oauth.accessTokens.get(token);
    const reject = (status, challenge) =>
      sendJson(
        response,
        status,
        { error: { message: `rejected ${token}` } },
        { "www-authenticate": challenge },
      );
    if (grant?.resource !== mcp.url || mcp.rejectsEveryToken)
      return reject(401, `Bearer resource_metadata="${mcp.origin}/metadata"`);
    if (request.headers["mcp-name"] === "query" && !grant.scope.split(" ").includes("write"))
      return reject(403, 'Bearer error="insufficient_scope", scope="write"');
  };
  return { oauth, mcp };
}
