// Signs requests with tokens that a provider issues for the job's OIDC token or for credentials in the environment.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { isFederated } from '../../../config/providers.ts';
import { BatonError, messageOf } from '../../../util/failure.ts';
import { parseJson } from '../../../util/json.ts';
import { redact } from '../../../util/redact.ts';
import { codeSpan } from '../../../util/text.ts';
import type { Access, Headers, ProviderContext } from '../../provider.ts';

/** A token is renewed this long before it expires, or after half of its life if that is later. */
const RENEW_EARLY_MS = 120_000;
const SIGN_IN_MS = 60_000;
const MAX_QUOTE = 500;
const OUTAGE =
  /ECONN|ETIMEDOUT|EAI_AGAIN|EPIPE|fetch failed|socket hang up|network_error|timed? ?out|temporarily_unavailable/i;

/** Each cloud's library puts the HTTP status of an error in a different field. */
const Refusal = z.object({
  status: z.number().nullish(),
  statusCode: z.number().nullish(),
  $metadata: z.object({ httpStatusCode: z.number().optional() }).optional(),
});
const Claims = z.object({ sub: z.string() });

export interface Grant<T> {
  value: T;
  /** In milliseconds since 1970. Undefined if the grant does not expire. */
  expiresAt: number | undefined;
}

export interface SignInAdvice {
  /** Who issues the tokens. */
  issuer: string;
  /** What to check if the issuer refuses the job's OIDC token. */
  federated: string;
  /** What to do if the environment has no credentials that work. */
  ambient?: string;
}

function isOutage(error: unknown): boolean {
  const { status, statusCode, $metadata } = Refusal.safeParse(error).data ?? {};
  const code = status ?? statusCode ?? $metadata?.httpStatusCode;
  return code ? code === 429 || code >= 500 : OUTAGE.test(messageOf(error));
}

export class SignIn {
  readonly secrets: string[] = [];
  /** False in a terminal, which has no OIDC token, so the same config signs in with the environment's credentials. */
  readonly federates: boolean;
  readonly #context: ProviderContext;
  readonly #advice: SignInAdvice;
  #subject: string | undefined;
  /** The error from `idToken` is kept here, because the libraries wrap what a callback throws. */
  #noIdToken: BatonError | undefined;

  constructor(context: ProviderContext, advice: SignInAdvice) {
    this.federates = isFederated(context.settings) && context.identity.idToken !== undefined;
    this.#context = context;
    this.#advice = advice;
  }

  hide<Secret extends string | undefined>(secret: Secret): Secret {
    if (secret && !this.secrets.includes(secret)) {
      this.secrets.push(secret);
      this.#context.identity.hide(secret);
    }
    return secret;
  }

  /** Gets a new OIDC token for each exchange, since one lasts only minutes. */
  async idToken(audience: string): Promise<string> {
    this.#noIdToken = undefined;
    const token = await this.#context.identity.idToken?.(audience).catch((error: unknown) => {
      if (error instanceof BatonError) this.#noIdToken = error;
      throw error;
    });
    const claims = Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString();
    this.#subject = Claims.safeParse(parseJson(claims)).data?.sub;
    return this.hide(token ?? '');
  }

  /** Turns what a library throws into a failure that says what to change. */
  async attempt<T>(signIn: () => Promise<T>): Promise<T> {
    // Not every library has a time-out of its own.
    const late = sleep(SIGN_IN_MS, null, { ref: false }).then(() => Promise.reject(new Error('it timed out')));
    try {
      return await Promise.race([signIn(), late]);
    } catch (error) {
      throw this.#noIdToken ?? this.#failure(error);
    }
  }

  /**
   * Returns a function that gives the current grant, and renews it before it expires. Concurrent calls share a renewal.
   */
  renewing<T>(obtain: () => Promise<Grant<T>>): () => Promise<T> {
    let current: Promise<T> | undefined;
    let renewAt = 0;
    const renew = async (): Promise<T> => {
      renewAt = Number.POSITIVE_INFINITY;
      try {
        const { value, expiresAt } = await this.attempt(obtain);
        if (expiresAt) renewAt = expiresAt - Math.min(RENEW_EARLY_MS, (expiresAt - Date.now()) / 2);
        return value;
      } catch (error) {
        renewAt = 0;
        throw error;
      }
    };
    return () => {
      if (!current || Date.now() >= renewAt) current = renew();
      return current;
    };
  }

  /** Signs with a Bearer token. `more` derives any further headers from those of the request. */
  bearer(obtain: () => Promise<Grant<string>>, more?: (headers: Headers) => Headers): Access {
    const token = this.renewing(obtain);
    return {
      sign: async ({ headers }) => ({ ...more?.(headers), authorization: `Bearer ${this.hide(await token())}` }),
      secrets: this.secrets,
    };
  }

  #failure(error: unknown): BatonError {
    const { issuer, federated, ambient = federated } = this.#advice;
    const provider = `the provider ${codeSpan(this.#context.settings.name)}`;
    const said = redact(messageOf(error), this.secrets).replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTE);
    if (isOutage(error)) {
      const reason = `${issuer} could not be reached to sign in for ${provider} (${said}).`;
      return new BatonError('overloaded', reason, `Wait for it to recover. If this lasts, check the network.`);
    }
    const ids = /@\d+/.test(this.#subject ?? '')
      ? ' A policy that matches the subject needs the ids after each `@` too.'
      : '';
    const subject = this.#subject ? ` This job's token has the subject ${codeSpan(this.#subject)}.${ids}` : '';
    const reason = `Baton could not sign in at ${issuer} for ${provider} (${said}).`;
    return new BatonError('bad_key', reason, this.federates ? federated + subject : ambient);
  }
}
