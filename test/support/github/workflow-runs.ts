// Runs of the repository's own workflows. Each job is a check run too, and its log is on another host.
import type { IncomingMessage } from 'node:http';
import type { Call, Prepared } from './call.ts';
import { type CheckRun, found, isPull, type Json, type Model, Refusal, timestamp, type WebhookEvent } from './model.ts';
import { type Handler, needs, paged } from './request.ts';
import { api, fields, ids, links, repositoryJson, userJson, web, webhook } from './shapes.ts';

type Step = { name: string; conclusion: string; started_at?: string };
type JobInput = Pick<CheckRun, 'name' | 'annotations'> & { conclusion?: string; steps?: Step[]; log?: string | null };
type Job = JobInput & { id: number; conclusion: string };
type RunInput = {
  name?: string;
  path?: string;
  event?: string;
  /** Null while it runs. */
  conclusion?: string | null;
  jobs?: JobInput[];
  fromFork?: boolean;
  /** The login that owns the fork. */
  owner?: string;
  sha?: string;
};
type Run = Required<Omit<RunInput, 'jobs'>> & { id: number; branch: string; sha: string; at: string; jobs: Job[] };

/** Plain data, which `Model.copy` clones. */
export type Actions = { runs: Run[] };

const REPO = '/repos/{owner}/{repo}';
const LOG_PATH = /^\/job-logs\/(\d+)$/;

function runsOf(model: Model): Run[] {
  return model.actions.runs ?? [];
}

function jobOf(model: Model, id: string | undefined): Job {
  const jobs = runsOf(model).flatMap((run) => run.jobs);
  return found(jobs.find((job) => job.id === Number(id)));
}

function pullsOf(model: Model, run: Run): Json[] {
  const repo = { id: repositoryJson(model).id, url: api(model, ''), name: model.fullName };
  return [...model.issues.values()]
    .filter(isPull)
    .filter((pull) => !run.fromFork && pull.state === 'open' && pull.head === run.branch)
    .map(({ id, number, head, base }) => ({
      id,
      number,
      url: api(model, `pulls/${number}`),
      head: { ref: head, sha: run.sha, repo },
      base: { ref: base, sha: run.sha, repo },
    }));
}

function runJson(model: Model, run: Run): Json {
  const url = api(model, `actions/runs/${run.id}`);
  const repository = repositoryJson(model);
  const { name, path, event, conclusion } = run;
  return {
    ...ids('WFR', run),
    ...links(url, 'jobs logs check_suite cancel rerun artifacts workflow'),
    ...fields('created_at updated_at', run.at),
    ...fields('run_number run_attempt workflow_id', 1),
    ...{ name, path, event, conclusion, url, repository },
    actor: userJson(model, model.user('github-actions[bot]')),
    display_title: name,
    status: conclusion === null ? 'in_progress' : 'completed',
    html_url: web(model, `actions/runs/${run.id}`),
    check_suite_id: run.id,
    head_branch: run.branch,
    head_sha: run.sha,
    head_commit: null,
    head_repository: run.fromFork ? repositoryJson(model, model.user(run.owner)) : repository,
    pull_requests: pullsOf(model, run),
  };
}

function jobJson(model: Model, run: Run, job: Job): Json {
  return {
    ...ids('CR', job),
    ...fields('created_at started_at completed_at', run.at),
    ...fields('runner_id runner_name runner_group_id runner_group_name', null),
    name: job.name,
    status: 'completed',
    conclusion: job.conclusion,
    steps: (job.steps ?? []).map((step, index) => ({ ...step, number: index + 1, status: 'completed' })),
    labels: [],
    run_id: run.id,
    workflow_name: run.name,
    head_branch: run.branch,
    head_sha: run.sha,
    url: api(model, `actions/jobs/${job.id}`),
    run_url: api(model, `actions/runs/${run.id}`),
    html_url: web(model, `actions/runs/${run.id}/job/${job.id}`),
    check_run_url: api(model, `check-runs/${job.id}`),
  };
}

/** Reports a run on the tip of a branch; a failure, unless `conclusion` says otherwise. */
export function workflowRun({ model }: { model: Model }, branch: string, input: RunInput = {}): WebhookEvent {
  const run: Run = {
    ...{ name: 'CI', path: '.github/workflows/ci.yml', event: 'pull_request', conclusion: 'failure', fromFork: false },
    owner: 'stranger',
    ...input,
    id: model.nextId(),
    branch,
    sha: input.sha ?? found(model.git.resolve(branch)),
    at: timestamp(),
    jobs: (input.jobs ?? []).map((job) => ({ conclusion: 'failure', ...job, id: model.nextId() })),
  };
  model.actions.runs = [...runsOf(model), run];
  const output = { title: null, summary: null, text: null };
  for (const { id, name, conclusion, annotations } of run.jobs) {
    model.checkRuns.push({ id, name, conclusion, annotations, output, sha: run.sha, at: run.at, suite: run.id });
  }
  const payload = { action: 'completed', workflow_run: runJson(model, run) };
  return webhook(model, 'workflow_run', model.user('github-actions[bot]'), payload);
}

/** Reports a run on the head of a pull request, in a fork too; a success, unless `conclusion` says otherwise. */
export function pullRun(github: { model: Model }, number: number, input: RunInput = {}): WebhookEvent {
  const { head, headSha: sha, fork: fromFork, user } = github.model.pull(number);
  return workflowRun(github, head, { conclusion: 'success', sha, fromFork, owner: user.login, ...input });
}

export const ACTIONS_ROUTES: Record<string, Handler> = {
  [`GET ${REPO}/actions/runs`]: needs(['actions'], (request) => {
    const sha = request.url.searchParams.get('head_sha');
    const runs = runsOf(request.model).filter((run) => !sha || run.sha === sha);
    const page = paged(request, runs.reverse(), (run) => runJson(request.model, run));
    return { ...page, body: { total_count: runs.length, workflow_runs: page.body } };
  }),
  [`GET ${REPO}/actions/runs/{run_id}/jobs`]: needs(['actions'], (request) => {
    const run = found(runsOf(request.model).find(({ id }) => id === Number(request.params.run_id)));
    const page = paged(request, run.jobs, (job) => jobJson(request.model, run, job));
    return { ...page, body: { total_count: run.jobs.length, jobs: page.body } };
  }),
  [`GET ${REPO}/actions/jobs/{job_id}/logs`]: needs(['actions'], ({ model, params }) => {
    const { id, log } = jobOf(model, params.job_id);
    if (log === null) throw new Refusal(410, 'Gone');
    return {
      status: 302,
      headers: { location: `${model.serverUrl.replace('127.0.0.1', 'localhost')}/job-logs/${id}` },
    };
  }),
  [`GET ${REPO}/check-runs/{check_run_id}/annotations`]: needs(['checks'], (request) => {
    const { annotations = [] } = found(
      request.model.checkRuns.find(({ id }) => id === Number(request.params.check_run_id)),
    );
    return paged(request, annotations, ({ path, line, message, level = 'failure' }) => ({
      ...fields('start_line end_line', line),
      ...fields('start_column end_column title raw_details', null),
      path,
      message,
      annotation_level: level,
      blob_href: web(request.model, `blob/HEAD/${path}`),
    }));
  }),
};

/** Answers a request that carries no token of the API, or leaves it alone. */
export function serveLog(model: Model, request: IncomingMessage, url: URL): Prepared | undefined {
  const id = LOG_PATH.exec(url.pathname)?.[1];
  if (!id) return undefined;
  if (request.headers.authorization) model.violations.push(`GET ${url.pathname}: a token went to the host of logs`);
  const call: Call = { kind: 'rest', write: false, method: 'GET', path: url.pathname, query: {}, login: '' };
  const headers = { 'content-type': 'text/plain' };
  return { call, perform: () => ({ status: 200, headers, body: Buffer.from(jobOf(model, id).log ?? '') }) };
}
