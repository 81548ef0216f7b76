import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { isClaudeAlias } from '../../agents/claude.ts';
import { installCli } from '../../agents/install.ts';
import { CLIS } from '../../agents/registry.ts';
import { describeUnmetRules } from '../../config/contribution-rules.ts';
import { withSetting } from '../../config/edit.ts';
import { keyVendorOf, protocolOf } from '../../config/models.ts';
import { isFederated } from '../../config/providers.ts';
import { type CliAgent, type Config, secretsOf, VARIABLES } from '../../config/schema.ts';
import { describeSettings } from '../../config/summary.ts';
import type { SuggestedSetting } from '../../ecosystems/diagnose.ts';
import { unpricedModels } from '../../engine/readiness.ts';
import { failureOf, remedyOf } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { inTerminal } from '../../util/wording.ts';
import { probeIfUntested } from '../../worker/agent-checks.ts';
import { loadGateway } from '../../worker/run-agent.ts';
import { type CheckRow, checkGate, checkTable } from '../local/check-gate.ts';
import { CliContext, type CliOptions, warnOfUncommitted, withRunOptions } from '../local/context.ts';
import { refuseLinksOut } from '../local/links.ts';
import { type Machine, requireAccess, stageAgentNames } from '../local/machine.ts';
import { openLocal } from '../local/open.ts';
import { baseBranch } from '../local/project.ts';
import { mark } from '../terminal/messages.ts';
import { Interrupted } from '../terminal/signals.ts';
import { indent } from '../terminal/terminal.ts';
import { checkWorkflows, placeholderWarnings, readWorkflows, workflowWarnings } from '../workflows/check.ts';
import { hasSchedule } from '../workflows/schedule.ts';

interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  remedy: string | null;
}

/** Checks the agent's provider and says what was checked. Throws the error that a run would stop with. */
async function tryProvider(machine: Machine, agent: CliAgent, signal: AbortSignal): Promise<string> {
  const [{ providerFor }, { checkProvider }] = await Promise.all([loadGateway(), import('../../gateway/check.ts')]);
  const provider = providerFor(agent, machine);
  const isAlias = agent.cli === 'claude' && agent.provider?.type !== 'compatible' && isClaudeAlias(agent.model ?? '');
  const model = isAlias ? undefined : agent.model;
  await checkProvider(provider, { protocol: protocolOf(agent), model }, machine.env, signal);
  const checked = model
    ? `${provider.api.name} let an empty request for ${model} through`
    : `there are credentials for ${provider.api.name} (not tried with a model: that needs a full id in \`model\`)`;
  const federates = agent.provider && isFederated(agent.provider);
  return federates ? `${checked}. This used your own credentials: only a job can try the federation` : checked;
}

async function checkConfig(cli: CliContext): Promise<string> {
  const { stages } = await cli.trustedConfig();
  return Object.entries(stages)
    .flatMap(([stage, { agents }]) => (agents.length > 0 ? `${stage} by ${agents.join(' and ')}` : []))
    .join(', ');
}

async function checkCheckouts({ checkout }: CliContext): Promise<string> {
  const paths = await checkWorkflows(checkout.root);
  if (paths.length === 0) return 'none uses Baton; `baton init` writes one';
  const hint = '; to have the queue go on by itself each day, run `baton init --schedule`';
  return `no unsafe checkout in ${paths.join(', ')}${hasSchedule(await readWorkflows(checkout.root)) ? '' : hint}`;
}

/** Checks an agent's access and CLI. Adds a warning to `warnings` if its version is untested. */
async function checkAgent(cli: CliContext, config: Config, name: string, warnings: string[]): Promise<string> {
  const { machine, terminal, signal } = cli;
  const agent = config.agents[name];
  if (!agent || !('cli' in agent)) return 'a command, which needs no key and was not run';
  await requireAccess(machine, config, name);
  await installCli(machine, agent.cli, signal, agent.version);
  const untested =
    agent.version && (await probeIfUntested({ ...machine, sandbox: await cli.sandbox() }, agent, signal));
  if (untested) {
    warnings.push(untested);
    terminal.print([['yellow', '! '], untested]);
  }
  const { title } = CLIS[agent.cli];
  const version = agent.version ?? CLIS[agent.cli].version;
  const vendor = keyVendorOf(agent);
  if (!vendor) return `${title} ${version} is installed, and ${await tryProvider(machine, agent, signal)}`;
  const access = agent.profile ? `the profile ${agent.profile} has a login` : `${VARIABLES[vendor].key} is set`;
  return `${title} ${version} is installed, and ${access} (not tried with the vendor)`;
}

async function checkSandbox(cli: CliContext): Promise<string> {
  return (await cli.sandbox()).confined ? 'bubblewrap confines commands' : 'none, as you asked';
}

/** Writes the settings into the config file, and returns the file's name. */
async function writeSettings(
  { source, options }: CliContext,
  config: Config,
  settings: SuggestedSetting[],
): Promise<string> {
  const file = options.config ?? join(source.checkout.root, config.path);
  if (!options.config) refuseLinksOut(source.checkout.root, file);
  const text = existsSync(file) ? await readFile(file, 'utf8') : '';
  await mkdir(dirname(file), { recursive: true });
  await writeFile(
    file,
    settings.reduce((edited, { path, value }) => withSetting(edited, path, value), text),
  );
  return options.config ?? config.path;
}

async function examine({ terminal }: CliContext, name: string, check: () => Promise<string>): Promise<Finding> {
  using _line = terminal.animate(() => `Checking: ${name}`);
  try {
    return { name, ok: true, detail: await check(), remedy: null };
  } catch (error) {
    const failure = failureOf(error);
    return {
      name,
      ok: false,
      detail: inTerminal(failure.reason, { number: null }),
      remedy: inTerminal(remedyOf(failure), { number: null }),
    };
  }
}

async function doctor(options: CliOptions & { base?: string; write?: boolean }): Promise<void> {
  await using source = await openLocal();
  const cli = new CliContext(source, await baseBranch(source.checkout, options.base), options);
  const { terminal, machine, signal } = cli;
  const checks: Finding[] = [];
  const passes = async (name: string, check: () => Promise<string>): Promise<boolean> => {
    const finding = await examine(cli, name, check);
    signal.throwIfAborted();
    checks.push(finding);
    terminal.print(
      [mark(finding.ok), ['bold', `${name}: `], finding.detail],
      ...(finding.remedy ? [[indent(finding.remedy)]] : []),
    );
    return finding.ok;
  };

  const warnings: string[] = [];
  const settings: SuggestedSetting[] = [];
  const rows: CheckRow[] = [];
  let written: string | null = null;
  let parsed: string[] = [];
  // Ask for consent before the checks, whose progress line would overwrite the prompt. They report a refusal.
  await cli.trustedConfig().catch((error: unknown) => {
    if (error instanceof Interrupted) throw error;
  });
  await warnOfUncommitted(cli);
  if (await passes('config', () => checkConfig(cli))) {
    const config = await cli.project.config();
    terminal.secrets.push(...secretsOf(config, machine.env));
    parsed = describeSettings(config);
    for (const line of parsed) terminal.print([indent(line)]);
    const { checkout } = source;
    const gaps = await workflowWarnings(checkout.root, config, config.base ?? (await checkout.defaultBranch()));
    gaps.push(...(await placeholderWarnings(checkout.root)));
    const { signOff, label } = describeUnmetRules(config);
    warnings.push(
      ...[...config.warnings, ...signOff, ...label, ...(await unpricedModels(config)), ...gaps].map((warning) =>
        inTerminal(warning, { number: null }),
      ),
    );
    for (const warning of warnings) terminal.print([['yellow', '! '], warning]);
    for (const name of stageAgentNames(config))
      await passes(`agent ${name}`, () => checkAgent(cli, config, name, warnings));
    if (await passes('sandbox', () => checkSandbox(cli))) {
      await passes('gate', () => checkGate(cli, config, { warnings, settings, rows }));
      terminal.print(...checkTable(rows));
      if (options.write && settings.length > 0) written = await writeSettings(cli, config, settings);
    }
  }
  await passes('workflows', () => checkCheckouts(cli));
  const ok = checks.every((check) => check.ok);
  const ready = warnings.length > 0 ? 'Ready, but read the warnings above.' : 'Ready.';
  const keys = settings.map(({ path }) => codeSpan(path.join('.'))).join(' and ');
  const offer = keys ? ` \`baton doctor --write\` sets ${keys} for you.` : '';
  const next = written
    ? `Wrote ${keys} to ${written}. Read the change, and run ${options.config ? '' : '`baton trust` and '}\`baton doctor\` again.`
    : `Fix the above, and run \`baton doctor\` again.${offer}`;
  const verdict = ok ? `${ready} Try \`baton run "TASK"\`.` : `Not ready. ${next}`;
  const listed = checks.map(({ remedy, ...check }) => ({ ...check, cure: remedy }));
  terminal.answer({ ok, checks: listed, gate: rows, parsed, warnings, ...(written && { written }) }, [
    [],
    [`${verdict} Nothing was spent.`],
  ]);
  process.exitCode = ok ? 0 : 1;
}

export function registerDoctor(program: Command): void {
  const command = program
    .command('doctor')
    .description('check the config, keys, providers, CLIs, sandbox, gate and workflows, spending nothing')
    .option('--base <branch>', 'check this branch (default: the current one)')
    .option('--write', 'add the settings that a failed gate points to, such as a blocked host, to the config');
  withRunOptions(command).action(doctor);
}
