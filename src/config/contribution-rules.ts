// Finds where a project asks its contributors for a sign-off or a label that the config does not have Baton give.
import { parse } from 'yaml';
import { z } from 'zod';
import { WORKFLOW } from '../ci/plan.ts';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { codeSpan, fold } from '../util/text.ts';
import type { Config } from './schema.ts';

type Given = Config['pull_request'];
type Unmet = Config['unmet_rules'];

const GUIDE =
  /^(\.github\/|docs\/)?(contributing|agents|claude|pull_request_template(\/[^/]+)?)(\.(md|rst|adoc|txt))?$/i;
const MAX_FILES = 50;
const MAX_GUIDE_LENGTH = 200_000;
const WAIVED = /(\b(no|not|never)|n['’]t)\b.{0,60}\b(need|require|necessary|have to|use|add)|\boptional\b/i;

const DCO_FILE = /^(\.github\/dco\.ya?ml|dco(\.\w+)?)$/i;
const COMMITLINT = /^(\.commitlintrc|commitlint\.config\.)[^/]*$/;
const SIGN_OFF = {
  inGuide:
    /signed-off-by|certificate of origin|\bDCO\b|\bsign[- ]?off (on )?(all|each|every|your) |git commit.{0,40} (-s|--signoff)\b/i,
  inWorkflow: /uses:.{0,80}(\bdco\b|sign-?off)|\b(grep|match|includes)\b.{0,80}signed-off-by/i,
  inCommitlint: /signed-off-by/i,
};

const LABEL_IN_GUIDE = [/\b(pull requests?|PRs?)\b/i, /\blabel(s|l?ed)?\b/i, /\b(must|needs?|required?|requires)\b/i];
const LABEL_ACTION = /label/i;
/** The inputs in which the common actions list the labels that a pull request needs. */
const REQUIRED_LABELS = /^(any_of|one_of|all_of|valid-labels|required[_-]labels(_any|_all)?)$/i;
const FAILS_WITHOUT_LABEL =
  /!\s*contains\(.{0,60}pull_request\.labels|pull_request\.labels.{0,20}==\s*('(\[\])?'|null)/;
const ONLY_FAILS = /^(\s*echo [^\n;&]*(\n|&&|;))*\s*exit 1\s*$/;

const Step = z.looseObject({
  uses: z.string().catch(''),
  run: z.string().catch(''),
  if: z.string().catch(''),
  with: z.record(z.string(), z.coerce.string()).catch({}),
});
type Step = z.infer<typeof Step>;
const Workflow = z.object({
  jobs: z.record(z.string(), z.looseObject({ if: z.string().catch(''), steps: z.array(Step).catch([]) })),
});

async function firstPath(
  paths: readonly string[],
  matches: (path: string) => Promise<boolean>,
): Promise<string | undefined> {
  for (const path of paths.slice(0, MAX_FILES)) if (await matches(path)) return path;
  return undefined;
}

function findInGuides(root: Folder, patterns: readonly RegExp[]): Promise<string | undefined> {
  return firstPath(
    root.paths.filter((path) => GUIDE.test(path)),
    async (path) =>
      (await root.text(path))
        .slice(0, MAX_GUIDE_LENGTH)
        .split(/[.!?]\s|\n\s*(?=[-*#\n]|\d+\.)/)
        .map((sentence) => sentence.replace(/\s+/g, ' '))
        .some((sentence) => patterns.every((pattern) => pattern.test(sentence)) && !WAIVED.test(sentence)),
  );
}

function findInFiles(root: Folder, files: RegExp, content: RegExp): Promise<string | undefined> {
  return firstPath(
    root.paths.filter((path) => files.test(path)),
    async (path) => content.test(await root.text(path)),
  );
}

async function findSignOff(root: Folder): Promise<string | undefined> {
  return (
    root.paths.find((path) => DCO_FILE.test(path)) ??
    (await findInFiles(root, WORKFLOW, SIGN_OFF.inWorkflow)) ??
    (await findInFiles(root, COMMITLINT, SIGN_OFF.inCommitlint)) ??
    findInGuides(root, [SIGN_OFF.inGuide])
  );
}

/** The text in which a step names the labels that it requires. Null if the step requires none. */
function requiredBy({ uses, run, if: condition, with: inputs }: Step, jobCondition: string): string | null {
  if (ONLY_FAILS.test(run)) return [condition, jobCondition].find((each) => FAILS_WITHOUT_LABEL.test(each)) ?? null;
  if (!LABEL_ACTION.test(uses)) return null;
  // `mheap/github-action-required-labels` can also forbid the labels in its list.
  if (inputs.mode && inputs.count)
    return inputs.mode === 'maximum' || inputs.count === '0' ? null : (inputs.labels ?? '');
  const lists = Object.entries(inputs).filter(([name]) => REQUIRED_LABELS.test(name));
  return lists.length > 0 ? lists.map(([, list]) => list).join() : null;
}

function lacksLabel(step: Step, jobCondition: string, labels: readonly string[]): boolean {
  const required = requiredBy(step, jobCondition);
  if (required === null) return false;
  const isUnlisted = step.with.use_regex === 'true' || step.with.prefix_mode === 'true' || required.includes('==');
  return !labels.some((label) => isUnlisted || fold(required).includes(fold(label)));
}

async function findLabel(root: Folder, labels: readonly string[]): Promise<string | undefined> {
  const workflow = await firstPath(
    root.paths.filter((path) => WORKFLOW.test(path)),
    async (path) => {
      const text = await root.text(path);
      if (!/label/i.test(text) || !text.includes('pull_request')) return false;
      const parsed = await root.data(path, (source) => parse(source, { logLevel: 'error' }), Workflow);
      return Object.values(parsed?.jobs ?? {}).some((job) =>
        job.steps.some((step) => lacksLabel(step, job.if, labels)),
      );
    },
  );
  return workflow ?? (labels.length === 0 ? findInGuides(root, LABEL_IN_GUIDE) : undefined);
}

function signsOff({ trailers }: Given): boolean {
  return trailers.some((trailer) => /^signed-off-by:/i.test(trailer));
}

/** The file that asks for a sign-off, and the one that asks for a label, where the config does not give it. */
export async function findUnmetRules(root: Folder, given: Given): Promise<Unmet> {
  const sign_off = signsOff(given) ? undefined : await findSignOff(root);
  const label = await findLabel(root, given.labels);
  return { ...(sign_off && { sign_off }), ...(label && { label }) };
}

/** `requiredChecks` are the status checks that a branch rule requires. An App's check leaves no trace in the files. */
export function describeUnmetRules(
  { unmet_rules: files, pull_request: given, path }: Config,
  requiredChecks: readonly string[] = [],
): { signOff: string[]; label: string[] } {
  function source(file: string | undefined, isGiven: boolean, name: RegExp): string | undefined {
    const check = isGiven ? undefined : requiredChecks.find((each) => name.test(each));
    return file ? codeSpan(file) : check && `The required check ${codeSpan(check)}`;
  }
  const signOff = source(files.sign_off, signsOff(given), /\bdco\b|sign-?off/i);
  const label = source(files.label, given.labels.length > 0, /\blabels?\b/i);
  const setting = (key: string): string => `\`pull_request.${key}\` in ${codeSpan(path)}`;
  return {
    signOff: signOff
      ? [
          `${signOff} asks for a sign-off, and Baton's commits have none. If you answer for them, add \`Signed-off-by: NAME <ADDRESS>\` to ${setting('trailers')}.`,
        ]
      : [],
    label: label
      ? [`${label} asks for a label that Baton does not give. Add it by hand, or to ${setting('labels')}.`]
      : [],
  };
}
