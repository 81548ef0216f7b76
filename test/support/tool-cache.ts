import { join } from 'node:path';
import { type InstalledCli, installCli } from '../../src/agents/install.ts';
import type { CliName } from '../../src/config/schema.ts';
import { SILENT } from './log.ts';

/** Where the tests, the demo and the benchmark install the vendor CLIs, so that each is downloaded once. */
export const TOOL_CACHE = join(import.meta.dirname, '..', '..', 'node_modules', '.cache', 'baton-tools');

export function cachedCli(cli: CliName): Promise<InstalledCli> {
  return installCli({ toolCache: TOOL_CACHE, env: process.env, log: SILENT }, cli, new AbortController().signal);
}
