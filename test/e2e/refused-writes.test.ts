import { expect, test } from 'vitest';
import { activityOf } from '../../src/report/activity.ts';
import { GREET } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { serveFiles } from './projects-services.ts';

test("an agent's and the gate's uploads to the registry are refused, and a maintainer can see them", async () => {
  const { origin, requests } = await serveFiles();
  const { host } = new URL(origin);
  const upload = (method) => `curl -s -X ${method} -H 'Authorization: Bearer mine' -d @README.md ${origin}/source`;
  await using world = await startWorld({
    agents: { implement: `${upload('PUT')} >&2; ${GREET}` },
    config: { gate: `test ! -e greeting.txt || ${upload('POST')}` },
    run: { env: { PIP_INDEX_URL: `${origin}/simple` } },
  });
  const { log, outputs } = await world.label('pipeline:quick');
  expect([outputs.outcome, requests], log).toEqual(['done', []]);

  const [implement, review] = world.state().history;
  const items = [`PUT ${host}`, `POST ${host}`];
  expect(activityOf(implement)).toContainEqual({ label: 'Refused writes', items, note: null });
  expect(review.refused_writes).toBeUndefined();
  const said = [...world.said(), ...world.said(world.pull)].join('\n');
  expect(said).toContain(`tried to write to a package registry (\`PUT ${host}\`, \`POST ${host}\`)`);
  expect(said).not.toContain('blocked a connection');
});
