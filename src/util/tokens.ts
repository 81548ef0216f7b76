// Removes text that is shaped like a credential, whoever it belongs to. `redact.ts` removes the job's own secrets.
// It is for prose and logs where they enter Baton, and never for a patch or a file: tests may hold example tokens.

export const REDACTED = '[redacted]';

/** Matches the start of a word. In a log, a word may also follow a literal `\n`, a URL escape or a colour code. */
const WORD_START = /(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-Fa-f]{2}|\[[\d;]{0,12}m))/.source;

/** Credentials that have a known prefix. A match counts only at the start of a word. */
const PREFIXED: Record<string, RegExp> = {
  GitHub: /ghs_\d+_eyJ[\w.-]{30,}[\w-]|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}/,
  GitLab: /gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w+)*/,
  AWS: /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Z0-9])|ABSK[A-Za-z0-9+/]{60,}=*|bedrock-api-key-[A-Za-z0-9+/]{40,}=*/,
  'Anthropic, OpenAI and compatible services': /sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{16,}|sk-[A-Za-z0-9]{32,}/,
  Google: /AIza[\w-]{30,}|ya29\.[\w.-]{30,}[\w-]|GOCSPX-[\w-]{20,}/,
  'xAI, Groq and Hugging Face': /(?:xai-|gsk_|hf_)[A-Za-z0-9]{30,}/,
  Slack: /(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}/,
  Stripe: /[rs]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}/,
  SendGrid: /SG\.[\w-]{22}\.[\w-]{43}/,
  'Package registries': /npm_[A-Za-z0-9]{36,}|pypi-Ag[\w-]{40,}|rubygems_[0-9a-f]{48}|dckr_pat_[\w-]{27,}/,
  'Vault, DigitalOcean and Shopify': /hv[sb]\.[\w-]{24,}|do[opr]_v1_[0-9a-f]{64}|shp(?:at|ca|pa|ss)_[0-9a-f]{32}/,
  'JSON Web Token': /(?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}/,
};
const TOKEN = new RegExp(
  `${WORD_START}(?:${Array.from(Object.values(PREFIXED), ({ source }) => source).join('|')})`,
  'g',
);

/** Credentials that are recognised by a label before them. The first group is the label, which is kept. */
const LABELLED: readonly RegExp[] = [
  /((?:secret[_ -]?access[_ -]?key|aws[_ -]?secret[_ -]?key|(?:session|security)[_-]?token)[\s"'`\\:=>]{1,12})[A-Za-z0-9+/%]{40,}=*/gi,
  /(\b(?:AccountKey|SharedAccessKey)=)[A-Za-z0-9+/]{40,}=*/g,
  /(\bauthorization[\s"'\\:=]{1,8}(?:bearer|basic|token) )(?=[\w.+/~-]{0,200}\d)[\w.+/~-]{24,}=*/gi,
  /(:\/\/[\w.%+-]{0,100}:)(?=[\w%+=.~-]{0,200}\d)[\w%+=.~-]{16,200}(?=@)/g,
  /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{40,}/g,
];

const KEY_BEGIN = /(?=-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)/;
const KEY_END = /-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;
const KEY_LINE = /[A-Za-z0-9+/]{20,}/;
/** The header of a key whose end is missing, and the lines of base64 after it. */
const CUT_KEY = /^-----[^-]+-----(?:(?:[\s>"',]|\\[nr]){1,40}[A-Za-z0-9+/]{20,}=*)+/;
const MAX_KEY_LENGTH = 16 * 1024;

/** Redacts the private key that a text starts with. A header and footer with no key data between them are kept. */
function redactLeadingKey(text: string): string {
  if (text.search(KEY_BEGIN) !== 0) return text;
  const end = KEY_END.exec(text.slice(0, MAX_KEY_LENGTH));
  const isWholeKey = end && KEY_LINE.test(text.slice(0, end.index));
  return isWholeKey ? REDACTED + text.slice(end.index + end[0].length) : text.replace(CUT_KEY, REDACTED);
}

/** Redacts credentials. Call this before truncating a text, because a partial token is not recognised. */
export function redactTokens(text: string): string {
  const withoutKeys = text.split(KEY_BEGIN).map(redactLeadingKey).join('');
  return LABELLED.reduce((rest, shape) => rest.replace(shape, `$1${REDACTED}`), withoutKeys.replace(TOKEN, REDACTED));
}

/** Fields that have to stay exact: a patch, and a command from the project's config. */
const VERBATIM_FIELDS = ['patch', 'command'];

/** A copy of JSON data with tokens removed from its strings. */
export function redactTokensIn<T extends object>(data: T): T {
  return JSON.parse(JSON.stringify(data), (key, value: unknown) =>
    typeof value === 'string' && !VERBATIM_FIELDS.includes(key) ? redactTokens(value) : value,
  );
}
