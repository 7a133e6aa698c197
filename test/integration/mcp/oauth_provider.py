"""Storage for the Python SDK's authorization server, which itself validates clients, redirect URIs and PKCE."""

import secrets
import time

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

type Client = OAuthClientInformationFull


class AutoApprovingProvider:
    """Approves every authorization request, and accepts each code and refresh token once."""

    def __init__(self) -> None:
        self.clients: dict[str, Client] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access_tokens: dict[str, AccessToken] = {}
        self.refresh_tokens: dict[str, RefreshToken] = {}
        self.refresh_count = 0

    async def get_client(self, client_id: str) -> Client | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 300,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue_tokens(authorization_code)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        return self.refresh_tokens.pop(refresh_token, None)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self.refresh_count += 1
        return self.issue_tokens(refresh_token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access_tokens.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access_tokens.clear()

    def issue_tokens(self, grant: AuthorizationCode | RefreshToken) -> OAuthToken:
        access_token, refresh_token = secrets.token_urlsafe(), secrets.token_urlsafe()
        claims = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.access_tokens[access_token] = AccessToken(token=access_token, **claims)
        self.refresh_tokens[refresh_token] = RefreshToken(token=refresh_token, **claims)
        return OAuthToken(access_token=access_token, refresh_token=refresh_token, expires_in=3600)
