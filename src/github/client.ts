import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoints } from '@octokit/types';
import { z } from 'zod';
import type { Log } from '../util/log.ts';
import { redact } from '../util/redact.ts';
import { redactTokens } from '../util/tokens.ts';
import { explainError, failedReply, isLagging, isOutage } from './errors.ts';
import { batcher } from './graphql.ts';
import { createOctokit, RETRIES, waitMs, withToken } from './octokit.ts';

/** These retries take about seven seconds in all. */
const LAG_RETRIES = 4;
const JOB_LOG = 'GET /actions/jobs/{job_id}/logs';

const GRAPHQL = 'a GraphQL request';

type ShortRoute<Full> = Full extends `${infer Method} /repos/{owner}/{repo}${infer Path}` ? `${Method} ${Path}` : never;

/** Octokit's routes below the repository, with that part left out: `GET /pulls/{pull_number}`. */
type Routes = { [Full in keyof Endpoints as ShortRoute<Full>]: Endpoints[Full]['parameters'] };
type Route = keyof Routes;
type Params<R extends Route> = Omit<Routes[R], 'owner' | 'repo'>;

export interface FieldOptions {
  /** The permission to name if GitHub refuses the token. */
  needs?: 'issues' | 'pull-requests' | 'statuses';
  /** The field is about an object that was just created, so GitHub may not know it yet. */
  mayLag?: boolean;
}

/** One repository on GitHub. A refused call throws a `GitHubError`, or a `BatonError` for a missing permission. */
export interface GitHub {
  owner: string;
  repo: string;
  serverUrl: string;
  /** The repository's page. */
  url: string;
  log: Log;
  /** The host's environment, for its upstream proxy. */
  env: NodeJS.ProcessEnv;
  /** The login of the App that Baton has signed in as, such as `acme-baton[bot]`. */
  app: string | null;
  /** The logins that Baton has posted under in this pipeline, in lower case. The current token's may be missing. */
  logins: Set<string>;
  /** Sends a request that is safe to repeat. */
  call<R extends Route, T>(route: R, params: Params<R>, reply: z.ZodType<T>): Promise<T>;
  /** Every page of a list. */
  list<R extends Route, T>(route: R, params: Params<R>, items: z.ZodType<T[]>): Promise<T[]>;
  /** Sends a write that must not happen twice. After a lost reply, it is resent only if `find` finds nothing. */
  create<R extends Route, T>(
    route: R,
    params: Params<R>,
    reply: z.ZodType<T>,
    find: () => Promise<T | undefined>,
  ): Promise<T>;
  /** Queries one top-level GraphQL field. Fields requested in the same tick share a request, but fail separately. */
  query<T>(field: string, reply: z.ZodType<T>, options?: FieldOptions): Promise<T>;
  /** Like `query`, for fields of the repository. */
  queryRepository<T>(fields: string, reply: z.ZodType<T>, options?: FieldOptions): Promise<T>;
  /** Like `query`, for a mutation that is safe to repeat. Resolves to the fields of its payload that `select` names. */
  mutate(name: string, input: object, options?: FieldOptions & { select?: string }): Promise<unknown>;
  /** The HTML that GitHub would show for a comment in the repository. */
  render(text: string): Promise<string>;
  /** The whole log of a workflow's job. */
  jobLog(id: number): Promise<string>;
  /** Takes this job's secrets, and anything shaped like a token, out of a text. */
  redact(text: string): string;
}

export interface Connection {
  /** If the token is a function, it is called before each request. */
  token: string | (() => Promise<string>);
  app?: string | null;
  /** Whether the token was minted a moment ago. */
  isTokenNew?: () => boolean;
  apiUrl: string;
  graphqlUrl: string;
  serverUrl: string;
  owner: string;
  repo: string;
  log: Log;
  /** The host's environment, for its upstream proxy. */
  env?: NodeJS.ProcessEnv;
  secrets?: readonly string[];
}

export function connect({ token, apiUrl, graphqlUrl, owner, repo, log, env = {}, ...rest }: Connection): GitHub {
  const octokit = createOctokit(withToken(token), apiUrl, env, log);
  const serverUrl = rest.serverUrl.replace(/\/$/, '');
  const inRepository = (route: Route): string => route.replace(' ', ' /repos/{owner}/{repo}');

  async function request(route: Route, params: object): Promise<unknown> {
    return (await octokit.request(inRepository(route), { owner, repo, ...params })).data;
  }

  let isTokenRejected = false;

  /** GitHub now and then refuses a valid token, and its servers learn of a new one with a delay. */
  function mayAcceptTokenSoon(error: unknown): boolean {
    const status = failedReply(error)?.status;
    if (status === 401) return !isTokenRejected;
    return (status === 403 || status === 404) && (rest.isTokenNew?.() ?? false);
  }

  /** Retries for a few seconds while GitHub catches up with a new token or an earlier write, and explains a failure. */
  async function send<T>(route: string, attempt: () => Promise<T>, lags = isLagging, needs?: string): Promise<T> {
    for (let retry = 1; ; retry++) {
      try {
        const reply = await attempt();
        isTokenRejected = false;
        return reply;
      } catch (error) {
        if (retry > LAG_RETRIES || !(lags(error) || mayAcceptTokenSoon(error))) {
          isTokenRejected = failedReply(error)?.status === 401;
          throw explainError(error, route, needs, Boolean(rest.app));
        }
        await sleep(waitMs(retry));
      }
    }
  }

  /** GraphQL reports both a new and a deleted object as not found, so the caller says whether to retry. */
  function sendField<T>(attempt: () => Promise<T>, { needs, mayLag = false }: FieldOptions = {}): Promise<T> {
    return send(GRAPHQL, attempt, (error) => mayLag && failedReply(error)?.status === 404, needs);
  }

  const queries = batcher(octokit, graphqlUrl, 'query');
  const mutations = batcher(octokit, graphqlUrl, 'mutation');
  const repository = `repository(owner: ${JSON.stringify(owner)}, name: ${JSON.stringify(repo)})`;
  const query: GitHub['query'] = (text, reply, options) =>
    sendField(async () => reply.parse(await queries({ text })), options);

  return {
    owner,
    repo,
    serverUrl,
    url: `${serverUrl}/${owner}/${repo}`,
    log,
    env,
    app: rest.app ?? null,
    logins: new Set(),
    call: (route, params, reply) => send(route, async () => reply.parse(await request(route, params))),
    list: (route, params, items) =>
      send(route, async () =>
        items.parse(await octokit.paginate(inRepository(route), { owner, repo, ...params, per_page: 100 })),
      ),
    create: (route, params, reply, find) =>
      send(route, () =>
        createOnce(async () => reply.parse(await request(route, { ...params, request: { retries: 0 } })), find),
      ),
    query,
    queryRepository: (fields, reply, options) => query(`${repository} { ${fields} }`, reply, options),
    mutate(name, value, { select = 'clientMutationId', ...options } = {}) {
      const type = `${name.charAt(0).toUpperCase()}${name.slice(1)}Input`;
      return sendField(
        () => mutations({ text: `${name}(input: $input) { ${select} }`, input: { type, value } }),
        options,
      );
    },
    render: (text) =>
      send('POST /markdown', async () => {
        const { data } = await octokit.request('POST /markdown', { text, mode: 'gfm', context: `${owner}/${repo}` });
        return z.string().parse(data);
      }),
    // GitHub redirects to another host, to which `fetch` sends no token.
    jobLog: (id) =>
      send(JOB_LOG, async () =>
        z
          .string()
          .default('')
          .parse(await request(JOB_LOG, { job_id: id })),
      ),
    redact: (text) => redactTokens(redact(text, rest.secrets ?? [])),
  };
}

async function createOnce<T>(create: () => Promise<T>, find: () => Promise<T | undefined>): Promise<T> {
  for (let retry = 1; ; retry++) {
    try {
      return await create();
    } catch (error) {
      if (!isOutage(error) || retry > RETRIES) throw error;
      await sleep(waitMs(retry));
      const found = await find();
      if (found !== undefined) return found;
    }
  }
}
