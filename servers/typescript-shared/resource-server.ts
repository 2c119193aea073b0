// Checks a token's signature, issuer and audience. What a missing expiry or scope means is left to the SDK.

import { createRemoteJWKSet, errors, jwtVerify, type JWTVerifyGetKey } from "jose";

export const SCOPES = ["incidents:read", "incidents:write"];
export const METADATA_PATH = "/.well-known/oauth-protected-resource/mcp";
const FETCH_TIMEOUT_MS = 5000;

export interface Grant {
  token: string;
  clientId: string;
  scopes: string[];
  expiresAt?: number;
}

export interface ResourceServer {
  metadata: object;
  /** What either SDK's `requireBearerAuth` takes. */
  bearerAuth: {
    verifier: { verifyAccessToken(token: string): Promise<Grant> };
    requiredScopes: string[];
    resourceMetadataUrl: string;
  };
}

/** `invalidToken` makes the error that the SDK answers with 401. */
export function resourceServer(issuer: string, audience: string, invalidToken: (why: string) => Error): ResourceServer {
  let keys: JWTVerifyGetKey | undefined;

  async function verifyAccessToken(token: string): Promise<Grant> {
    keys ??= await discoverKeys(issuer);
    try {
      const { payload } = await jwtVerify(token, keys, { issuer, audience });
      const scopes = typeof payload.scope === "string" ? payload.scope.split(" ") : [];
      return { token, clientId: String(payload.client_id ?? payload.sub), scopes, expiresAt: payload.exp };
    } catch (error) {
      throw error instanceof errors.JOSEError ? invalidToken("The token is not valid here") : error;
    }
  }

  return {
    metadata: { resource: audience, authorization_servers: [issuer], scopes_supported: SCOPES },
    bearerAuth: {
      verifier: { verifyAccessToken },
      requiredScopes: SCOPES,
      resourceMetadataUrl: new URL(METADATA_PATH, audience).href,
    },
  };
}

async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  for (const url of [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]) {
    const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok) continue;
    const metadata = (await response.json()) as { issuer: string; jwks_uri: string };
    if (metadata.issuer === issuer) return createRemoteJWKSet(new URL(metadata.jwks_uri));
  }
  throw new Error("The issuer publishes no metadata under its own name");
}
