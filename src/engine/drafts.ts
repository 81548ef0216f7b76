// Decides whether the pull request starts as a draft. Where CI skips drafts, its skipped jobs would satisfy the required
// checks of a draft, and leaving draft with a workflow's token starts no new run.
import { parse } from 'yaml';
import { z } from 'zod';
import type { Config, Draft } from '../config/schema.ts';
import { listFiles, readBlobs } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import { codeSpan } from '../util/text.ts';
import type { Transaction } from './transaction.ts';

const DIRECTORY = '.github/workflows/';

const Workflow = z.object({
  on: z.unknown().optional(),
  jobs: z.record(z.string(), z.looseObject({ if: z.coerce.string().default('') })),
});
type Workflow = z.infer<typeof Workflow>;

/** Returns null for an invalid workflow file, which GitHub would not run either. */
function parseWorkflow(content: Buffer | null | undefined): Workflow | null {
  try {
    return Workflow.parse(parse(String(content), { logLevel: 'error' }));
  } catch {
    return null;
  }
}

function skipsDrafts({ on, jobs }: Workflow, isApp: boolean): boolean {
  // A workflow that listens to `ready_for_review` runs again when an App takes the pull request out of draft.
  if (isApp && JSON.stringify(on ?? '').includes('ready_for_review')) return false;
  const others = Object.values(jobs).filter((job) => !job.if.includes("'pipeline:"));
  return /pull_request\.draft\b/i.test(JSON.stringify(others));
}

async function findSkippingWorkflow({ repo, state }: Transaction): Promise<string | undefined> {
  const commit = state.branch.baseCommit;
  await fetchCommits(repo, [commit]);
  const files = [...(await listFiles(repo, commit, [DIRECTORY]))].filter(([path]) =>
    /^[^/]+\.ya?ml$/i.test(path.slice(DIRECTORY.length)),
  );
  const contents = await readBlobs(
    repo,
    files.map(([, { blob }]) => blob),
  );
  const workflows = contents.map(parseWorkflow);
  return files[workflows.findIndex((each) => each && skipsDrafts(each, Boolean(repo.settings.bot)))]?.[0];
}

/** `notes` has a line for the status comment if the choice is not the config's. */
export async function chooseDraft(tx: Transaction, config: Config): Promise<{ draft: Draft; notes: string[] }> {
  const { draft } = config.pull_request;
  const { branch, subject } = tx.state;
  // A draft that is open already still has to be taken out of draft.
  const mayChange = branch.pullRequest === null || branch.draft === 'never';
  const isToBeChosen = draft === 'until-approved' && tx.engine.server && subject.kind === 'issue' && mayChange;
  const path = isToBeChosen && (await findSkippingWorkflow(tx));
  if (!path) return { draft, notes: [] };
  return { draft: 'never', notes: [`The pull request is not a draft, because ${codeSpan(path)} may skip drafts.`] };
}
