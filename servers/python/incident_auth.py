"""Checks a token's signature, issuer and audience. What a missing expiry or scope means is left to the SDK."""

import asyncio
import json
from functools import cached_property
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import jwt
from mcp.server.auth.provider import AccessToken, TokenVerifier

FETCH_TIMEOUT_SECONDS = 5
PUBLIC_KEY_ALGORITHMS = ["RS256", "PS256", "ES256", "EdDSA"]


class JwtVerifier(TokenVerifier):
    def __init__(self, issuer: str, audience: str) -> None:
        self._issuer = issuer
        self._audience = audience

    async def verify_token(self, token: str) -> AccessToken | None:
        # PyJWT blocks while it fetches keys.
        return await asyncio.to_thread(self._verify, token)

    def _verify(self, token: str) -> AccessToken | None:
        try:
            key = self._keys.get_signing_key_from_jwt(token)
            claims = jwt.decode(token, key, PUBLIC_KEY_ALGORITHMS, issuer=self._issuer, audience=self._audience)
        except jwt.PyJWTError:
            return None
        return AccessToken(
            token=token,
            client_id=str(claims.get("client_id", claims.get("sub"))),
            scopes=claims.get("scope", "").split(),
            expires_at=claims.get("exp"),
        )

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        parts = urlsplit(self._issuer)
        origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
        for url in (
            f"{origin}/.well-known/oauth-authorization-server{path}",
            f"{origin}{path}/.well-known/openid-configuration",
        ):
            try:
                with urlopen(url, timeout=FETCH_TIMEOUT_SECONDS) as response:
                    metadata = json.load(response)
            except HTTPError:
                continue
            if metadata["issuer"] == self._issuer:
                return jwt.PyJWKClient(metadata["jwks_uri"], timeout=FETCH_TIMEOUT_SECONDS)
        raise LookupError("The issuer publishes no metadata under its own name")
