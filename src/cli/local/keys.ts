import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { VARIABLES, VENDORS, type Vendor } from '../../config/schema.ts';
import { WORKSPACE_VARIABLE } from '../../config/vendors.ts';
import type { Credentials } from '../../gateway/provider.ts';

export function baseUrlOf(vendor: Vendor, env: NodeJS.ProcessEnv): string | undefined {
  return env[VARIABLES[vendor].baseUrl]?.trim() || undefined;
}

export function readCredentials(env: NodeJS.ProcessEnv): Credentials {
  const credentials: Credentials = {};
  for (const vendor of VENDORS) {
    const key = env[VARIABLES[vendor].key]?.trim();
    if (key) credentials[vendor] = { key, baseUrl: baseUrlOf(vendor, env) };
  }
  if (credentials.anthropic) credentials.anthropic.workspaceId = env[WORKSPACE_VARIABLE]?.trim() || undefined;
  return credentials;
}

/** A relative value is ignored, as the XDG specification says. It would name a directory inside the current clone. */
function batonDirectory(base: string | undefined, fallback: string): string {
  return join(base && isAbsolute(base) ? base : join(homedir(), fallback), 'baton');
}

export function stateDirectoryOf(env: NodeJS.ProcessEnv): string {
  return batonDirectory(env.XDG_STATE_HOME, '.local/state');
}

export function toolCacheOf(env: NodeJS.ProcessEnv): string {
  return env.BATON_TOOL_CACHE || batonDirectory(env.XDG_CACHE_HOME, '.cache');
}

/** A profile is a name under this directory, so that no repository's config can point an agent at other files. */
export function profilesOf(env: NodeJS.ProcessEnv): string {
  return join(batonDirectory(env.XDG_CONFIG_HOME, '.config'), 'profiles');
}
