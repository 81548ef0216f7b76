import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sanitizeMarkdown } from '../../src/markdown/sanitize.ts';
import { redactTokens, redactTokensIn } from '../../src/util/tokens.ts';

// Each token is put together here, so that no scanner takes this file for a leak.
const random = (length) => 'a1B2c3D4'.repeat(30).slice(0, length);
const armour = (edge, kind = 'RSA ') => `-----${edge} ${kind}PRIVATE KEY-----`;
const GITHUB = `ghp_${random(36)}`;
const TOKENS = [
  GITHUB,
  `ghs_12345_eyJ${random(20)}.eyJ${random(30)}.${random(40)}`,
  `github_pat_${random(22)}_${random(59)}`,
  `glpat-${random(20)}`,
  `AKIA${random(16).toUpperCase()}`,
  `sk-ant-api03-${random(40)}-${random(40)}_AA`,
  `sk-proj-${random(100)}`,
  `sk-${random(48)}`,
  `AIza${random(35)}`,
  `xai-${random(80)}`,
  `xoxb-1234-5678-${random(24)}`,
  `sk_live_${random(24)}`,
  `npm_${random(36)}`,
  `eyJ${random(20)}.eyJ${random(30)}.${random(40)}`,
  [armour('BEGIN'), random(64), random(64), 'AB==', armour('END')].join('\r\n'),
  [armour('BEGIN', ''), random(64), armour('END', '')].join('\\n'),
  [armour('BEGIN', 'OPENSSH '), random(70), random(70)].join('\n> '),
];

test('a token goes, and the text around it stays', () => {
  const before = fc.constantFrom('', 'Use ', 'KEY=', '"', '`', '\\n', 'a%3D', '\u001b[31m', '鍵は', 'https://x:');
  const after = fc.constantFrom('', '. Then', '"', '`', '\n\nNext', '@host/repo', 'です');
  const check = fc.property(before, fc.constantFrom(...TOKENS), after, (start, token, end) => {
    expect(redactTokens(start + token + end)).toBe(`${start}[redacted]${end}`);
  });
  fc.assert(check, { seed: 22, numRuns: 1000 });
});

test.each([
  ['aws_secret_access_key = ', random(40), ''],
  ['"SecretAccessKey": "', `${random(20)}/${random(19)}`, '"'],
  ['AWS_SESSION_TOKEN=', random(200), ''],
  ['AccountKey=', `${random(86)}==`, ';'],
  ['Authorization: Bearer ', random(32), ''],
  ['postgres://app:', random(24), '@db/app'],
])('a secret after %j goes', (label, secret, end) => {
  expect(redactTokens(label + secret + end)).toBe(`${label}[redacted]${end}`);
});

test.each([
  'Tokens begin with ghp_, github_pat_ or sk-ant-.',
  'The branch task-admin-panel-for-the-new-users, and sk-learn-compatible-estimator-interface.',
  `Commit ${'0123456789abcdef'.repeat(4).slice(0, 40)}, sha512-${random(86)}==`,
  'npm_config_registry and hf_hub_download_with_retries_and_progress',
  'postgres://postgres:postgres@localhost:5432/test',
  'Authorization: Bearer YOUR_PERSONAL_ACCESS_TOKEN_HERE',
  `It reads what is between ${armour('BEGIN')} and ${armour('END')}, and then fails.`,
  `A file that starts with ${armour('BEGIN')} is refused.\n\nFix that.`,
])('%j holds none', (text) => expect(redactTokens(text)).toBe(text));

test('a patch and a command stay exact', () => {
  const exact = { patch: GITHUB, commands: [{ command: `TOKEN=${GITHUB} make`, exit_code: 1 }] };
  expect(redactTokensIn({ ...exact, warnings: [GITHUB] })).toEqual({ ...exact, warnings: ['[redacted]'] });
});

test('a suggestion from which a token was removed cannot be committed', () => {
  const posted = (code) => sanitizeMarkdown(redactTokens(`\`\`\`suggestion\n${code}\n\`\`\``), { suggestions: true });
  expect(posted('key = read()')).toContain('```suggestion');
  expect(posted(`key = '${GITHUB}'`)).not.toContain('```suggestion');
});
