import * as core from '@actions/core';
import type { Log } from '../util/log.ts';
import { redact } from '../util/redact.ts';
import { redactTokens } from '../util/tokens.ts';

/** Defuses workflow commands. The runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one. */
export function sanitizeLog(text: string): string {
  return text
    .split(/\r\n|[\r\n\u0085\u2028\u2029]/)
    .map((line) =>
      line
        .replace(/[^\P{Cc}\t]/gu, '')
        .replace(/^(?=\s*::)/, '| ')
        .replaceAll('##[', '## ['),
    )
    .join('\n');
}

export function actionLog(secrets: readonly string[]): Log {
  const safe = (text: string): string => sanitizeLog(redactTokens(redact(text, secrets)));
  return {
    info: (line) => core.info(safe(line)),
    warn: (line) => core.warning(safe(line)),
    group: (title, body) => core.group(safe(title), body),
  };
}
