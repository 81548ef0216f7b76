import { generateKeyPairSync, randomBytes, sign, verify } from 'node:crypto';

/** A repository that was created, renamed or transferred since 15 July 2026 has the ids in its subject. */
export const SUBJECT = 'repo:acme@1001/app@2002:ref:refs/heads/main';
const JWT_SECONDS = 300;

const encode = (json: object) => Buffer.from(JSON.stringify(json)).toString('base64url');

/** GitHub's OIDC tokens, and those that the clouds give for them. */
export class Tokens {
  /** Every secret that was handed out. */
  readonly issued: string[] = [];
  /** One entry, the cloud's name, for each exchange that succeeded. */
  readonly exchanges: string[] = [];
  readonly #keys = generateKeyPairSync('rsa', { modulusLength: 2048 });
  readonly #granted = new Map<string, { cloud: string; account: string; expiresAt: number }>();
  readonly #spent = new Set<string>();

  secret(prefix: string): string {
    this.issued.push(`${prefix}-${randomBytes(24).toString('base64url')}`);
    return this.issued.at(-1);
  }

  idToken(aud: string): string {
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: 'https://token.actions.githubusercontent.com',
      sub: SUBJECT,
      aud,
      iat,
      exp: iat + JWT_SECONDS,
    };
    const text = `${encode({ alg: 'RS256', typ: 'JWT' })}.${encode({ ...claims, jti: crypto.randomUUID() })}`;
    this.issued.push(`${text}.${sign('sha256', Buffer.from(text), this.#keys.privateKey).toString('base64url')}`);
    return this.issued.at(-1);
  }

  /** Each token is accepted once, since a test cannot wait for its five minutes to pass. */
  accepts(jwt: unknown, audience: string, trusted = SUBJECT): boolean {
    const [header, payload = '', signature = ''] = String(jwt).split('.');
    const text = Buffer.from(`${header}.${payload}`);
    if (!verify('sha256', text, this.#keys.publicKey, Buffer.from(signature, 'base64url'))) return false;
    const { aud, sub, exp, jti } = JSON.parse(Buffer.from(payload, 'base64url').toString());
    if (aud !== audience || sub !== trusted || exp * 1000 <= Date.now() || this.#spent.has(jti)) return false;
    this.#spent.add(jti);
    return true;
  }

  /** The token of an account with `brief` in its name lasts three seconds. */
  grant(cloud: string, account: string): { token: string; seconds: number; expiresAt: number } {
    const seconds = account.includes('brief') ? 3 : 3600;
    const [token, expiresAt] = [this.secret(cloud), Date.now() + seconds * 1000];
    this.#granted.set(token, { cloud, account, expiresAt });
    this.exchanges.push(cloud);
    return { token, seconds, expiresAt };
  }

  /** Undefined for a token that this cloud never gave, or that has ended. */
  accountOf(cloud: string, token: unknown): string | undefined {
    const grant = this.#granted.get(String(token).replace(/^Bearer /, ''));
    return grant?.cloud === cloud && grant.expiresAt > Date.now() ? grant.account : undefined;
  }
}
