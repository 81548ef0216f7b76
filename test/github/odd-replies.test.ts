import { expect, test } from 'vitest';
import { gitHubForge } from '../../src/github/forge.ts';
import { getPull } from '../../src/github/resources.ts';
import { bench } from './bench.ts';
import { aReview, aSpec } from './samples.ts';

const NEEDED =
  /^(id|node_id|number|user|author|login|body|name|state|draft|head|base|repo|sha|ref|context|permission|conclusion|total_count|check_runs|workflow_runs|data|f\d+|pipeline_\w+|issueOrPullRequest|labels?|title|isDraft|headRefOid|object|status|contexts|repository|pullRequest|reviewThreads|pageInfo|hasNextPage|nodes|isResolved|path|comments|\d*)$/;

test('only the fields that are needed are required', async () => {
  const { hub, head, connectAs, view } = await bench();
  const token = hub.personalToken('admin');
  // Answers each request with the stand-in's own reply, less all other fields.
  const relay = hub.personalToken('acme');
  hub.intercept({
    async before({ login, kind, method, path, query, body }) {
      if (login !== 'admin') return undefined;
      const url = kind === 'graphql' ? hub.graphqlUrl : `${hub.apiUrl}${path}?${new URLSearchParams(query)}`;
      const reply = await fetch(url, {
        method,
        headers: { authorization: `token ${relay}` },
        body: JSON.stringify(body),
      });
      return {
        status: reply.status,
        body: JSON.parse(await reply.text(), (key, value) => (NEEDED.test(key) ? value : undefined)),
      };
    },
  });
  const github = connectAs(token);
  const forge = gitHubForge(github);
  const status = { kind: 'status', key: 's', commit: head, context: 'pipeline/gate', passed: true } as const;
  const messages = [aSpec(), { ...status, description: '' }, aReview({ commit: head })];
  for (const _ of [1, 2]) {
    const result = await forge.sync(view({ pull: { wanted: true, ready: true }, messages }), { repair: true });
    expect(result).toMatchObject({ errors: [], blocker: null });
  }
  expect([hub.comments(1).length, hub.reviews(2).length, hub.statuses(head).length]).toEqual([2, 1, 1]);
  expect(hub.pulls()).toMatchObject([{ draft: false }]);
  expect(await getPull(github, 2)).toMatchObject({ head, sameRepository: true });

  hub.checkRun(head, { name: 'lint' });
  expect(await forge.failedChecks(view({ pull: { number: 2 } }))).toContain('`lint`');
});

test('a needed field that is missing is named in a sentence', async () => {
  const { github, fail } = await bench();
  fail('before', /pulls/, { status: 200, body: { head: { ref: 'topic' } } });
  await expect(getPull(github, 2)).rejects.toThrow(
    /^GitHub's reply to GET \/pulls\/\{pull_number\} has no usable `head.sha`\.$/,
  );
});
