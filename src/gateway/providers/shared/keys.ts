// Signs requests with a fixed API key.
import { BatonError } from '../../../util/failure.ts';
import { codeSpan } from '../../../util/text.ts';
import { perForge, type Wording, wording } from '../../../util/wording.ts';
import { type Auth, BEARER } from '../../protocol.ts';
import type { Access, Headers, ProviderContext } from '../../provider.ts';

/** `owner` begins a sentence, and `place` is where the key is kept. */
export function checkedKey(text: string, owner: string, place: Wording): string {
  const key = text.trim();
  if (/^[ -~]+$/.test(key)) return key;
  throw new BatonError(
    'bad_key',
    `${owner} is empty, or holds a line break or a character outside ASCII.`,
    wording`Copy the key again into ${perForge('the secret behind ', '')}${place}.`,
  );
}

/** The key that the provider's `key_env` names. Undefined if it names none. */
export function namedKey({ settings: { name, key_env }, env, providerKeys }: ProviderContext): string | undefined {
  if (!key_env) return undefined;
  const [variable, key] = [codeSpan(key_env), providerKeys?.[key_env] || env[key_env]];
  if (key) return checkedKey(key, `The key of the provider ${codeSpan(name)}`, variable);
  throw new BatonError('missing_key', `The provider ${codeSpan(name)} needs a key in ${variable}, which is not set.`, [
    perForge(
      `Give \`provider-keys\` in the workflow the line \`${key_env}=\${{ secrets.${key_env} }}\`.`,
      'Export it.',
    ),
  ]);
}

/** With `mayWantBearer`, a server that refuses the usual header is offered the key as a Bearer token. */
export function keyAccess(key: string, usual: Auth, { mayWantBearer = false, more = {} as Headers } = {}): Access {
  let auth = usual;
  const headersFor = async ({ header, prefix }: Auth): Promise<Headers> => ({ ...more, [header]: prefix + key });
  return {
    sign: () => headersFor(auth),
    secondTry() {
      if (!mayWantBearer || auth === BEARER) return null;
      return {
        sign: () => headersFor(BEARER),
        onAccepted() {
          auth = BEARER;
        },
      };
    },
    secrets: [key],
  };
}
