import type { CliAgent, Protocol, ProviderSettings, Vendor } from '../config/schema.ts';
import type { Part, Wording } from '../util/wording.ts';
import type { ErrorKind, ProtocolApi } from './protocol.ts';

export interface Credential {
  key: string;
  /** The base URL of a company gateway, in the form that the vendor's SDK takes. */
  baseUrl?: string | undefined;
  /** The Anthropic workspace to act in, for a key that belongs to none. */
  workspaceId?: string | undefined;
}

export type Credentials = Partial<Record<Vendor, Credential>>;

export type Headers = Record<string, string>;

/** Returns the headers that authorize a request. Throws a BatonError if signing in fails. */
export type Sign = (request: { url: URL; headers: Headers; body: Buffer }) => Promise<Headers>;

export interface Access {
  sign: Sign;
  /** Another way to sign a request that was refused with 401, if there is one. */
  secondTry?(): { sign: Sign; onAccepted?(): void } | null;
  /** The secrets to redact. The list grows as tokens are renewed. */
  secrets: readonly string[];
}

/** How messages name a provider's settings, and what they advise where the usual advice would be wrong. */
export interface Advice {
  /** The credential's name in a sentence such as "refused the API key". */
  credential: string;
  key: Part;
  url: Part;
  remedies?: Partial<Record<ErrorKind, Wording>>;
}

/** The service that runs an agent's models, and how Baton signs in to it. */
export interface Provider {
  /** The protocol, with this provider's name, paths and errors. */
  api: ProtocolApi;
  url: string;
  access: Access;
  advice: Advice;
  region?: string;
  /** Claude costs more when it is restricted to a region. */
  keepsClaudeToRegion?: boolean;
}

/** The job's own identity. */
export interface WorkloadIdentity {
  /** Asks GitHub for an OIDC token. It is undefined in a terminal. */
  idToken?(audience: string): Promise<string>;
  /** Called with each token, so that the token is redacted from commits, state and logs. */
  hide(secret: string): void;
}

export interface ProviderContext {
  settings: ProviderSettings;
  agent: CliAgent;
  protocol: Protocol;
  env: NodeJS.ProcessEnv;
  credentials: Credentials;
  providerKeys?: NodeJS.Dict<string>;
  identity: WorkloadIdentity;
}
