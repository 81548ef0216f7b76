// What a project's CI sets up on its runners, in the form that Baton's own job needs.

import { parse, stringify } from 'yaml';
import type { CiJob } from '../../ci/plan.ts';
import { runsTests } from '../../ci/plan.ts';
import { toolchainOf } from '../../ecosystems/toolchains.ts';
import { SAFE_CHECKOUT } from './checkouts.ts';
import { type ActionStep, afterCheckout, needsCheckout, safeStep } from './setup-actions.ts';

type Service = CiJob['services'][string];

export interface RunnerSetup {
  steps: (ActionStep | { name: string; run: string })[];
  services: Record<string, Partial<Service>>;
  /** The services' ports on the runner, for `sandbox.ports`. */
  ports: number[];
  /** The set-up actions and services of CI that could not be copied. */
  leftOut: string[];
}

const MAX_VERSIONS = 4;
const FIRST_UNPRIVILEGED_PORT = 1024;
/** Only a service's health options are copied. Others can give a container the runner's files or network. */
const HEALTH_OPTION = /--health-[a-z-]+[= ]+("[^"]*"|'[^']*'|\S+)/g;

export function runnerSetupOf(allJobs: readonly CiJob[]): RunnerSetup {
  // Where two jobs disagree, one with tests wins.
  const jobs = allJobs.toSorted((a, b) => Number(runsTests(b)) - Number(runsTests(a)));
  const actions = actionsOf(jobs);
  const { leftOut, ...services } = servicesOf(jobs);
  return { steps: [...actions.steps, ...aptSteps(jobs)], ...services, leftOut: [...actions.leftOut, ...leftOut] };
}

function actionsOf(jobs: readonly CiJob[]): { steps: ActionStep[]; leftOut: string[] } {
  const steps: ActionStep[] = [];
  const leftOut: string[] = [];
  const toolchains = jobs.flatMap((job) => job.toolchains);
  for (const program of new Set(toolchains.map((toolchain) => toolchain.program))) {
    const own = toolchains.filter((toolchain) => toolchain.program === program);
    const safe = own.flatMap((toolchain) => safeStep(toolchain) ?? []);
    const distinct = [...new Map(safe.map((step) => [JSON.stringify(step), step])).values()];
    // Baton can select another installed version for each job. The last step's is the one on `PATH`.
    steps.push(...distinct.slice(0, toolchainOf(program) ? MAX_VERSIONS : 1).reverse());
    const isInstalledByBaton = ['pnpm', 'poetry'].includes(program);
    if (safe.length === 0 && !isInstalledByBaton) leftOut.push(...new Set(own.map(({ uses }) => uses)));
  }
  return { steps: steps.some(needsCheckout) ? [...parse(SAFE_CHECKOUT), ...steps.map(afterCheckout)] : steps, leftOut };
}

/** An apt package may need a source that CI adds first, so a failed install must not fail Baton's job. */
function aptSteps(jobs: readonly CiJob[]): RunnerSetup['steps'] {
  const packages = [...new Set(jobs.flatMap((job) => job.packages))];
  const run = `sudo apt-get update || true
for package in ${packages.join(' ')}; do
  sudo apt-get install -y "$package" || echo "::warning::$package could not be installed"
done
`;
  return packages.length > 0 ? [{ name: 'Install the system packages that CI uses', run }] : [];
}

function servicesOf(jobs: readonly CiJob[]): Omit<RunnerSetup, 'steps'> {
  const services: RunnerSetup['services'] = {};
  const taken: number[] = [];
  const leftOut = new Set<string>();
  for (const [name, { image, ports, env, options }] of jobs.flatMap((job) => Object.entries(job.services))) {
    // The sandbox needs a known port, so one that Docker would choose becomes the container's own.
    const mappings = ports.flatMap((port) => {
      const [, outer, inner] = /^(?:[\d.]+:(?=\d+:))?(?:(\d+):)?(\d+)(?:\/tcp)?$/.exec(port) ?? [];
      return inner ? { outer: Number(outer ?? inner), inner } : [];
    });
    const usable = mappings.filter(({ outer }) => outer >= FIRST_UNPRIVILEGED_PORT);
    if (!image || Object.hasOwn(services, name) || usable.some(({ outer }) => taken.includes(outer))) continue;
    const health = options?.match(HEALTH_OPTION)?.join(' ');
    const service = {
      image,
      ...(Object.keys(env).length > 0 && { env }),
      ports: usable.map(({ outer, inner }) => `${outer}:${inner}`),
      ...(health && { options: health }),
    };
    // An expression would be evaluated in a job that has the model's key. A secret is read as `null`.
    if (usable.length === 0 || JSON.stringify(service).includes('${{') || Object.values(env).includes('null')) {
      leftOut.add(`the service ${name}`);
      continue;
    }
    services[name] = service;
    taken.push(...usable.map(({ outer }) => outer));
  }
  return { services, ports: taken, leftOut: [...leftOut] };
}

/** The `services` and the first `steps` of a job. Empty if there is nothing to set up. */
export function runnerSetupText({ steps, services }: RunnerSetup): string {
  const job = { ...(Object.keys(services).length > 0 && { services }), steps };
  // In YAML 1.1, values such as `yes` and `22:22` are no strings, so they get quotes.
  const text = stringify(job, { lineWidth: 0, version: '1.1', aliasDuplicateObjects: false });
  return steps.length > 0 || 'services' in job ? text.replace(/^steps: \[\]$/m, 'steps:') : '';
}

/** A workflow with one job, in which the set-up comes before Baton's step. */
export function withRunnerSetup(workflow: string, setup: RunnerSetup): string {
  const text = runnerSetupText(setup).replace(/^(?=.)/gm, '    ');
  return text ? workflow.replace(/^ {4}steps:\n(?: +#.*\n)*/m, () => `    ${SETUP_COMMENT}\n${text}`) : workflow;
}

const SETUP_COMMENT =
  "# The set-up is copied from CI. It runs outside the sandbox, so it must run none of the project's code.";
