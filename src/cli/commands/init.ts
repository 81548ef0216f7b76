import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_CONFIG_PATH } from '../../config/find.ts';
import { VARIABLES, VENDORS, type Vendor } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { failureOf, remedyOf } from '../../util/failure.ts';
import { inTerminal } from '../../util/wording.ts';
import { createApp, planApp } from '../app/create.ts';
import { ID_INPUT, KEY_INPUT, withAppInputs } from '../app/inputs.ts';
import { readCredentials } from '../local/keys.ts';
import { refuseLinksOut } from '../local/links.ts';
import { findCheckout } from '../local/open.ts';
import { reachOfPorts } from '../local/reach.ts';
import { Consent } from '../local/trust.ts';
import { type Action, configText, LAYOUTS, type Layout, PLACEHOLDER, workflowText } from '../templates.ts';
import { mark } from '../terminal/messages.ts';
import { agrees } from '../terminal/signals.ts';
import { indent, isAttended, type Line, Terminal } from '../terminal/terminal.ts';
import { checkWorkflows, readWorkflows } from '../workflows/check.ts';
import { ciWorkflowNames, withEventNames } from '../workflows/events.ts';
import { describeProject, inspectProject } from '../workflows/inspect.ts';
import { withRunnerSetup } from '../workflows/runner-setup.ts';
import { mainWorkflow, SCHEDULE_PATH, scheduleText, scheduleWarnings } from '../workflows/schedule.ts';

interface InitOptions {
  layout: Layout;
  action?: Action;
  vendor?: Vendor[];
  force?: boolean;
  schedule?: boolean;
  /** A remote's name or a URL. `true` is `origin`. */
  app?: string | true;
}

const WORKFLOW_PATH = '.github/workflows/baton.yml';

function parseAction(text: string): Action {
  const [, repository, ref] = /^([\w-]+\/[\w.-]+)@([\w./+-]+)$/.exec(text) ?? [];
  if (!repository || !ref) throw new InvalidArgumentError('It must be OWNER/REPO@REF, such as acme/baton@v1.');
  return { repository, ref };
}

async function mayReplace(path: string, force: boolean): Promise<boolean> {
  return force || (isAttended() && agrees(`${path} exists. Replace it?`));
}

/** A file that exists as `.yaml` keeps that name, since a second one as `.yml` would clash with it. */
function nameInUse(root: string, path: string): string {
  return [path, path.replace(/\.yml$/, '.yaml')].find((name) => existsSync(join(root, name))) ?? path;
}

async function checkoutWarning(root: string): Promise<Line[]> {
  try {
    await checkWorkflows(root);
    return [];
  } catch (error) {
    const failure = failureOf(error);
    const target = { number: null };
    return [[mark(false), inTerminal(failure.reason, target)], [indent(inTerminal(remedyOf(failure), target))]];
  }
}

/** Writes a file, asking before it replaces one, and returns a line that says what happened. */
async function place(root: string, path: string, text: string, force: boolean): Promise<Line> {
  const target = join(root, path);
  refuseLinksOut(root, target);
  const present = await readFile(target, 'utf8').catch(() => null);
  if (present === text) return [mark(true), `${path} is up to date`];
  if (present !== null && !(await mayReplace(path, force))) {
    return [['yellow', '! '], `Kept your ${path}. \`--force\` replaces it.`];
  }
  await mkdir(dirname(target), { recursive: true });
  await writeFile(target, text, { flag: present === null ? 'wx' : 'w' });
  return [mark(true), `Wrote ${path}`];
}

/** The user's own command wrote these ports, so Baton does not ask about them. Any other setting still needs consent. */
async function allowPorts(checkout: Checkout, ports: readonly number[]): Promise<Line[]> {
  const consent = await Consent.read(checkout);
  const settings = reachOfPorts(ports);
  if (consent.covers(settings)) return [];
  try {
    await consent.allow(settings);
  } catch (error) {
    return [[['yellow', '! '], failureOf(error).reason]];
  }
  return [
    [mark(true), `Commands may reach these ports of this machine, for the services of your CI: ${ports.join(', ')}`],
    [['dim', `  To take that back, delete ${consent.file}`]],
  ];
}

/** Resolves to the step that is left for the person if the workflow is not one that Baton can edit. */
async function addAppInputs(root: string, path: string, terminal: Terminal): Promise<string[]> {
  const text = withAppInputs(await readFile(join(root, path), 'utf8'));
  if (text === null) {
    return [
      `In ${path}, give Baton \`${ID_INPUT}\` and \`${KEY_INPUT}\` under \`with:\`. With one runner per stage, the key goes under \`secrets:\`.`,
    ];
  }
  await writeFile(join(root, path), text);
  terminal.print([mark(true), `${path} has \`app-id\` and \`app-private-key\``]);
  return [];
}

async function addSchedule(root: string, { action, force = false }: InitOptions, terminal: Terminal): Promise<void> {
  const main = mainWorkflow(await readWorkflows(root));
  const text = scheduleText(main?.text ?? '', action && `${action.repository}@${action.ref}`);
  terminal.print(await place(root, nameInUse(root, SCHEDULE_PATH), text, force));
  for (const warning of scheduleWarnings(await readWorkflows(root))) terminal.print([['yellow', '! '], warning]);
}

function stepsFor(options: InitOptions, vendors: readonly Vendor[], configPath: string, hasGate: boolean): string[] {
  const secrets = vendors.map((vendor) => `\`gh secret set ${VARIABLES[vendor].key}\``).join(' and ');
  return [
    ...(hasGate ? [] : [`Name your test command as \`gate\` in ${configPath}: none was detected.`]),
    ...(options.action ? [] : [`In each file, replace ${PLACEHOLDER.repository} by the repository that has Baton.`]),
    'Check the set-up with `baton doctor`. To try it here, with no GitHub: `baton run "TASK"`.',
    `Give the repository the secret${vendors.length > 1 ? 's' : ''}: ${secrets}.`,
    ...(options.app
      ? []
      : ['In Settings > Actions > General, allow GitHub Actions to create and approve pull requests.']),
    'Format the files if your CI checks YAML, commit them, and push them to the default branch.',
    'Create the label with `gh label create pipeline:start`, and add it to an issue.',
  ];
}

async function init(options: InitOptions): Promise<void> {
  const checkout = await findCheckout();
  const { root } = checkout;
  const terminal = new Terminal();
  if (options.schedule && !options.app && mainWorkflow(await readWorkflows(root))) {
    await addSchedule(root, options, terminal);
    return terminal.print(['Commit it, and push it to the default branch.']);
  }
  const appPlan = options.app && (await planApp(checkout, options.app === true ? 'origin' : options.app));
  const { layout, action = PLACEHOLDER, force = false } = options;
  const project = await inspectProject(checkout);
  const keyed = options.vendor ?? Object.keys(readCredentials(process.env));
  const vendors = keyed.length > 0 ? VENDORS.filter((vendor) => keyed.includes(vendor)) : [VENDORS[0]];
  const configPath = nameInUse(root, DEFAULT_CONFIG_PATH);
  const workflowPath = nameInUse(root, WORKFLOW_PATH);
  const ciNames = ciWorkflowNames(await readWorkflows(root));
  const shipped = withEventNames(workflowText(layout, action, vendors), await checkout.defaultBranch(), ciNames);
  const workflow = withRunnerSetup(shipped, project.setup);
  // A workflow that is replaced keeps its App.
  const hasApp = (await readFile(join(root, workflowPath), 'utf8').catch(() => '')).includes(ID_INPUT);
  terminal.print(await place(root, workflowPath, (hasApp && withAppInputs(workflow)) || workflow, force));
  const ownConfig = configText(action, project.setup.ports);
  terminal.print(await place(root, configPath, ownConfig, force));
  const config = await readFile(join(root, configPath), 'utf8');
  if (config === ownConfig) for (const line of await allowPorts(checkout, project.setup.ports)) terminal.print(line);
  terminal.print(...describeProject(project, layout, config));
  const hasGate = /^\uFEFF?gate:/im.test(config) || project.hasTests;
  for (const line of await checkoutWarning(root)) terminal.print(line);
  const appSteps = appPlan
    ? [...(await createApp(appPlan, terminal)), ...(await addAppInputs(root, workflowPath, terminal))]
    : [];
  if (options.schedule) await addSchedule(root, options, terminal);
  const steps = [...appSteps, ...stepsFor(options, vendors, configPath, hasGate)];
  terminal.print([], [['bold', 'Next']], ...steps.map((step, index) => [`  ${index + 1}. ${step}`]));
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .description('write the workflow and a config, and list the remaining steps')
    .option('--action <owner/repo@ref>', 'where Baton is published', parseAction)
    .addOption(new Option('--layout <layout>', 'one job, or one runner per stage').choices(LAYOUTS).default('single'))
    .addOption(
      new Option('--vendor <vendor...>', 'whose keys the workflow passes (default: those that are set here)').choices(
        VENDORS,
      ),
    )
    .option('--app [remote|url]', 'also create the GitHub App that Baton acts as (default: for origin)')
    .option('--schedule', 'add the workflow that starts what waits for a new day')
    .option('--force', 'replace files that exist')
    .action(init);
}
