// Runs the built action and the real vendor CLIs on a sample project, against a local stand-in for GitHub.
import { createInterface } from 'node:readline/promises';
import { stripVTControlCharacters, styleText } from 'node:util';
import { VENDORS } from '../src/config/schema.ts';
import { shortLine } from '../src/util/text.ts';
import { type Change, type GitHub, startGitHub, type WebhookEvent } from '../test/support/github/index.ts';
import { byStage, startModel } from '../test/support/model/index.ts';
import { FOUR_VENDORS, SLUGIFY_ISSUE, SLUGIFY_PROJECT, WITH_SETBACKS } from '../test/support/slugify.ts';
import { vendorInputs } from '../test/support/vendors.ts';
import { CONFIG_PATH, World } from '../test/support/world.ts';

const REAL_BUDGET_USD = 3;
const COLOURS = {
  you: 'cyan',
  label: 'magenta',
  commit: 'yellow',
  PR: 'blue',
  status: 'blue',
  proof: 'green',
  verdict: 'green',
  log: 'dim',
} as const;

function print(kind: keyof typeof COLOURS, text: string): void {
  const line = stripVTControlCharacters(text);
  console.log(`${styleText(COLOURS[kind], kind.padEnd(8))}${kind === 'log' ? styleText('dim', line) : line}`);
}

/** The action's inputs for the real vendors, if keys are set and a person at the terminal agrees to spend. */
async function askForRealModels(): Promise<Record<string, string> | null> {
  const keyOf = (vendor: string): string | undefined => process.env[`${vendor.toUpperCase()}_API_KEY`];
  const vendors = process.stdin.isTTY && process.stdout.isTTY ? VENDORS.filter(keyOf) : [];
  if (vendors.length === 0) return null;
  using terminal = createInterface({ input: process.stdin, output: process.stdout });
  const question = `Keys are set for ${vendors.join(', ')}. Use the real models, for about $${REAL_BUDGET_USD} at most? [y/N] `;
  if (!/^y(es)?$/i.test((await terminal.question(question)).trim())) return null;
  return Object.fromEntries(vendors.map((vendor) => [`${vendor}-api-key`, keyOf(vendor) ?? '']));
}

function showReview(body: string): void {
  const [proof] = /\d+ tests? pass.*/.exec(body) ?? [];
  if (proof) print('proof', proof);
  print('verdict', body.trim().split('\n').at(-1) ?? '');
}

function showChange(github: GitHub, issue: number, change: Change): void {
  if (change.kind === 'label' && change.action === 'added' && change.number === issue) print('label', change.name);
  if (change.kind === 'pull' && change.action !== 'edited') print('PR', `#${change.pull.number} ${change.action}`);
  if (change.kind === 'status') print('status', `${change.status.context}: ${change.status.state}`);
  if (change.kind === 'review') showReview(change.review.body);
  if (change.kind === 'ref' && change.ref.startsWith('refs/heads/pipeline/')) {
    const format = '--format=%h %s (%(trailers:key=Pipeline-Agent,valueonly,separator=))';
    print('commit', github.git.run(['log', '-1', format, change.ref]).trim());
  }
}

/** Baton's own progress, less the output of the project's tests. */
function showLog(text: string): void {
  for (const line of text.split('\n')) {
    if (line.startsWith('::group::')) print('log', `-- ${line.slice('::group::'.length)} --`);
    else if (/^(The gate|Install|::(error|warning))|\$\d+\.\d/.test(line)) print('log', shortLine(line, 140));
  }
}

async function deliver(world: World, event: WebhookEvent, expected: string): Promise<Record<string, string>> {
  const { outputs, log } = await world.deliver(event, { onOutput: showLog });
  if (outputs.outcome === expected) return outputs;
  console.error(`\nThe run ended as "${outputs.outcome}", not "${expected}". Its log:\n\n${log}`);
  throw new Error('The demo did not reach its end.');
}

const real = await askForRealModels();
await using model = await startModel(byStage(WITH_SETBACKS));
const config = real ? `limits: { max_usd: ${REAL_BUDGET_USD} }\n` : FOUR_VENDORS;
await using github = await startGitHub({ files: { ...SLUGIFY_PROJECT, [CONFIG_PATH]: config } });
const world = new World(github, github.openIssue(SLUGIFY_ISSUE).number, { inputs: real ?? vendorInputs(model) });

console.log(styleText('bold', `Baton demo: "${SLUGIFY_ISSUE.title}"`));
console.log(
  real
    ? 'The models are real, and so is the cost. GitHub is a local stand-in.'
    : "The models' replies are SCRIPTED and GitHub is a local stand-in, so nothing is spent and no key is needed.\n" +
        'The action, the sandbox, git, the tests and the four CLIs are real.',
);
console.log('The first run installs the CLIs, about 1 GB, and bubblewrap if it is missing.\n');

github.onChange((change) => showChange(github, world.issue, change));
print('you', 'add the label pipeline:start');
await deliver(world, github.label(world.issue, 'pipeline:start'), 'awaiting-approval');
print('you', 'read the spec, and comment /approve-spec');
const outputs = await deliver(world, github.comment(world.issue, '/approve-spec'), 'done');

console.log(`\n${stripVTControlCharacters(github.git.run(['diff', 'main', world.branch, '--', 'src']))}`);
const cost = `$${Number(outputs['cost-usd']).toFixed(2)}${real ? '' : ' of scripted usage'}`;
console.log(styleText('bold', `Pull request #${outputs['pull-request']} is ready to merge, after ${cost}.`));
