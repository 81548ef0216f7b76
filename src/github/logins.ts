// A pipeline can change from one token to another, and Baton still has to know what it wrote before.
import type { Forge } from '../machine/forge.ts';
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { GitHub } from './client.ts';

const ACTIONS_BOT = 'github-actions[bot]';

/** The workflow token's login is never cached. It is the default, and the fallback when an App fails. */
export function recallLogins(github: GitHub, cache: ForgeCache): void {
  const noted = [...(cache.logins ?? []), ...(github.app ? [github.app.toLowerCase()] : [])];
  if (noted.some((login) => login.endsWith('[bot]'))) noted.push(ACTIONS_BOT);
  for (const login of noted) github.logins.add(login);
}

export function notingLogins(forge: Forge, github: GitHub): Forge {
  return {
    ...forge,
    async sync(view, options) {
      recallLogins(github, view.forgeCache);
      const result = await forge.sync(view, options);
      const logins = [...github.logins].filter((login) => login !== ACTIONS_BOT).sort();
      return logins.length > 0 ? { ...result, forgeCache: { ...result.forgeCache, logins } } : result;
    },
  };
}
