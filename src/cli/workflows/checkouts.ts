// Finds steps of a workflow that would put an agent's change on the runner, outside the sandbox.
import { isNode, LineCounter, parseDocument } from 'yaml';
import { batonWorkflow, type WorkflowStep } from '../../ci/baton-workflow.ts';

/** On these events, a checkout with no `ref` gets the default branch, or one that a person with write access chose. */
const TRUSTED_EVENTS = ['issues', 'issue_comment', 'repository_dispatch', 'schedule', 'workflow_dispatch'];
const TRUSTED_REF = /^(refs\/heads\/)?\$\{\{\s*(github\.event\.repository\.default_branch|job\.workflow_sha)\s*\}\}$/i;
const CHANGED_REF = /\$\{\{|(^|\/)(pull|pipeline)\//;
const CHECKOUT_COMMAND =
  /\bgh pr checkout\b|\bgit\b.{0,80}\b(checkout|switch|fetch|pull|merge|clone)\b.{0,200}(\bpull\/|\bpipeline\/|head_ref|\.head\.|\.commit_id|github[._](sha|ref)\b)/i;

export const SAFE_CHECKOUT = `- uses: actions/checkout@v6
  with:
    ref: \${{ github.event.repository.default_branch }}
    persist-credentials: false`;

function input(step: WorkflowStep, name: string): string {
  const value = Object.entries(step.with).find(([key]) => key.toLowerCase() === name)?.[1];
  return String(value ?? '').trim();
}

function mayGetChange(step: WorkflowStep, events: readonly string[]): boolean {
  const [ref, repository] = [input(step, 'ref'), input(step, 'repository')];
  if (ref !== '') return !TRUSTED_REF.test(ref) && CHANGED_REF.test(ref);
  const isAnotherRepository = repository !== '' && !repository.includes('${{');
  return !isAnotherRepository && events.some((event) => !TRUSTED_EVENTS.includes(event));
}

function risksOf(step: WorkflowStep, events: readonly string[]): string[] {
  const change = "can check out an agent's change, which later steps would run outside the sandbox";
  if (CHECKOUT_COMMAND.test(step.run)) return [change];
  if (!/^[\w.-]+\/checkout@/i.test(step.uses)) return [];
  const keepsToken = !/^(false|\$\{\{\s*false\s*\}\})$/i.test(input(step, 'persist-credentials'));
  return [...(mayGetChange(step, events) ? [change] : []), ...(keepsToken ? ["leaves the job's token on disk"] : [])];
}

/** The unsafe checkouts in any job of a workflow. Null if it does not use Baton, or is not a workflow. */
export function unsafeCheckouts(text: string): { line: number; text: string }[] | null {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true });
  const [error] = document.errors;
  if (error) {
    const line = lineCounter.linePos(error.pos[0]).line;
    return /uses:.*\bbaton\b/i.test(text) ? [{ line, text: 'This is not valid YAML, so it was not checked.' }] : null;
  }
  const workflow = batonWorkflow(text);
  if (!workflow) return null;
  return Object.entries(workflow.jobs).flatMap(([job, { steps }]) =>
    steps.flatMap((step, index) => {
      const risks = risksOf(step, workflow.on);
      // Steps that an alias brings in have no line of their own.
      const node = document.getIn(['jobs', job, 'steps', index], true) ?? document.getIn(['jobs', job], true);
      const { line } = lineCounter.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0);
      return risks.length > 0 ? { line, text: `This step ${risks.join(', and ')}.` } : [];
    }),
  );
}
