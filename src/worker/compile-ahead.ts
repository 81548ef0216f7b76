// Compiles the base while an agent works, so that the gate starts from a private copy of the compilers' caches.
import { inShell } from '../agents/command.ts';
import { countedJobs } from '../ci/base.ts';
import { type CiStep, isCheck } from '../ci/plan.ts';
import type { Compilation } from '../ecosystems/ecosystem.ts';
import { isManifest } from '../ecosystems/manifests.ts';
import { type Pin, pinsOfJob } from '../ecosystems/pins.ts';
import { ECOSYSTEMS } from '../ecosystems/registry.ts';
import { changesBetween, treeOf } from '../git/objects.ts';
import { untrackedPaths } from '../git/workspace.ts';
import { stepsOfCommands } from './command-steps.ts';
import { Script } from './commands.ts';
import type { Gate } from './gate.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

/** A command that the shell passes on as it is. Any other could do more than compile. */
const PLAIN_COMMAND = /^[\w ./=,:@+-]+$/;

/** A compilation with the variables and toolchains of its check, on which a compiler's cache depends. */
interface Build extends Compilation {
  env: CiStep['env'];
  pins: Pin[] | undefined;
}

/** Each run compiles ahead once, also for a group of agents. */
const begun = new WeakSet<WorkspaceFactory>();

function buildsOf(steps: readonly CiStep[], pins?: Pin[]): Build[] {
  return steps
    .filter((step) => isCheck(step) && step.directory === '.')
    .flatMap(({ commands, env }) =>
      commands
        .filter((command) => PLAIN_COMMAND.test(command))
        .flatMap((command) => ECOSYSTEMS.flatMap(({ compilation }) => compilation?.(command) ?? []))
        .map((compilation) => ({ ...compilation, env, pins })),
    );
}

async function buildsOfGate(gate: Gate, base: string): Promise<Build[]> {
  const { repo, config } = gate.workspaces.settings;
  const jobs = config.ci && gate.base ? countedJobs(config.ci, gate.base) : [];
  const own = gate.commands([]).flatMap(({ source, run }) => (source ? [] : run));
  return [
    ...jobs.flatMap((job) => buildsOf(job.steps, pinsOfJob(job))),
    ...buildsOf(await stepsOfCommands(repo, base, own)),
  ];
}

/** `needed` aborts when the gate needs the caches. What has been compiled by then is kept. */
async function compile(gate: Gate, contents: Contents, signal: AbortSignal, needed: AbortSignal): Promise<void> {
  const { workspaces } = gate;
  const { repo, config } = workspaces.settings;
  const { base: commit, baseBranch } = contents;
  const builds = await buildsOfGate(gate, commit);
  if (builds.length === 0) return;
  // With other manifests, the base's dependencies have not been installed, and may not be the ones to compile.
  if ((await changesBetween(repo, commit, contents.tree)).some(({ path }) => isManifest(path))) return;
  if (begun.has(workspaces)) return;
  begun.add(workspaces);
  const base = { commit, base: commit, baseBranch, tree: await treeOf(repo, commit) };
  const { home } = await workspaces.homeFor(base, signal);
  const prepared = await workspaces.openInHome(home, base, signal);
  async function run(command: string, { env, pins }: Build, until: AbortSignal): Promise<boolean> {
    await using session = await workspaces.session(prepared, 'gate', pins);
    const variables = Object.entries(env).map((variable) => variable.join('='));
    const argv = ['env', ...variables, ...inShell(command, { stopOnError: true })];
    return (await new Script(config.limits.gate_minutes, until).execute(session, argv)).exitCode === 0;
  }

  const started: Build[] = [];
  for (const build of builds) {
    if (needed.aborted) break;
    started.push(build);
    await run(build.command, build, AbortSignal.any([signal, needed])).catch(() => undefined);
  }
  if (started.length === 0) return;
  for (const build of started) if (build.cleanUp && !(await run(build.cleanUp, build, signal))) return;
  const paths = (await untrackedPaths(prepared.workspace)).filter((path) =>
    started.some(({ output }) => output === path),
  );
  await workspaces.installations.keep(base, { home, built: [{ directory: prepared.directory, paths }] }, signal);
}

/** Compiles until the result is disposed of. A failure only means that the gate compiles more. */
export function compileAhead(gate: Gate, contents: Contents, signal: AbortSignal): AsyncDisposable | null {
  // Without a sandbox each workspace has another path, and the caches would not match.
  if (!gate.workspaces.settings.sandbox.confined) return null;
  const needed = new AbortController();
  const compiling = compile(gate, contents, signal, needed.signal).catch(() => undefined);
  return {
    [Symbol.asyncDispose]: () => {
      needed.abort();
      return compiling;
    },
  };
}
