// Ways for a test to see what a `command` agent saw, and what a maintainer would.
import { gunzipSync } from 'node:zlib';
import type { World } from '../support/world.ts';

/** A shell command that writes the agent's prompt, environment and inputs to the log, for {@link sightings}. */
export const SPY = String.raw`{ cat > /tmp/prompt; env > /tmp/env
for file in /tmp/prompt /tmp/env .pipeline/*; do printf '%s\0' "$(basename "$file")"; cat "$file"; printf '\0'; done |
gzip | base64 -w 200 | sed 's/^/spy:/'; echo spy.; } >&2`;

/** What each agent that ran {@link SPY} was given, in order, by file name. */
export function sightings(log: string): Record<string, string>[] {
  const seen: Record<string, string>[] = [];
  // The lines of a group's members are mixed, and begin with their names.
  const packed = new Map<string, string>();
  for (const [, agent = '', piece] of log.matchAll(/^(\w+: )?spy(?:\.|:(.*))$/gm)) {
    const sofar = packed.get(agent) ?? '';
    packed.set(agent, piece === undefined ? '' : sofar + piece);
    if (piece !== undefined) continue;
    const fields = gunzipSync(Buffer.from(sofar, 'base64')).toString();
    seen.push(Object.fromEntries([...fields.matchAll(/([^\0]*)\0([^\0]*)\0/g)].map(([, name, text]) => [name, text])));
  }
  return seen;
}

/** Baton's reviews, oldest first. */
export function reviews(world: World): string[] {
  return world.github.reviews(world.pull).map(({ body }) => body);
}

export function statuses(world: World, revision: string): string[] {
  return world.github.statuses(revision).map(({ context, state }) => `${context} ${state}`);
}

/** The comment that announces the latest stop. */
export function lastStop(world: World, on = world.issue): string {
  return world.said(on).findLast((body) => body.includes('Stopped') && !body.startsWith('<!-- baton:status')) ?? '';
}

export function statusComment(world: World): string {
  return world.said().find((body) => body.startsWith('<!-- baton:status')) ?? '';
}

/** The paths in which the branch differs from the default one. */
export function changedPaths(world: World): string[] {
  const names = world.github.git.run(['diff', '--name-only', '--no-renames', '-z', `main...${world.branch}`]);
  return names.split('\0').filter(Boolean);
}

/** Does something once, as Baton labels the issue for a stage, and so before that stage's result is published. */
export function during(world: World, stage: string, act: () => void): void {
  const stop = world.github.onChange((change) => {
    if (change.kind !== 'label' || change.action !== 'added' || change.name !== `pipeline:${stage}`) return;
    stop();
    act();
  });
}
