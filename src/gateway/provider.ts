import type { CliAgent, Protocol, ProviderSettings, Vendor } from '../config/schema.ts';
import type { Part, Wording } from '../util/wording.ts';
import type { ErrorKind, ProtocolApi } from './protocol.ts';

export interface Credential {
  key: string;
  /** A company gateway, written as the vendor's SDK takes it. */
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
  /** For a request that was refused with 401: another way to sign it, if there is one. */
  secondTry?(): { sign: Sign; onAccepted?(): void } | null;
  /** Grows as tokens are renewed. */
  secrets: readonly string[];
}

/** How messages name a provider's settings, and what they advise where the usual advice would be wrong. */
export interface Advice {
  /** As in "refused the API key". */
  credential: string;
  key: Part;
  url: Part;
  remedies?: Partial<Record<ErrorKind, Wording>>;
}

/** Who serves a run's models, and how Baton signs in there. */
export interface Provider {
  /** The protocol, with this provider's name, paths and errors. */
  api: ProtocolApi;
  url: string;
  access: Access;
  advice: Advice;
  region?: string;
  /** That costs more. */
  keepsClaudeToRegion?: boolean;
}

/** The job's own identity. */
export interface WorkloadIdentity {
  /** Asks GitHub for an OIDC token. A terminal has none. */
  idToken?(audience: string): Promise<string>;
  /** Told each token, which must reach no commit, state or log. */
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
