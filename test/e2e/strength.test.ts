import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { APPROVE, GREET, handover, say } from '../support/sample.ts';
import { given, WITNESS } from '../support/steering.ts';
import { startWorld } from '../support/world.ts';

/** Calls a tool of Baton's MCP server, and prints what it returns. */
const CALL = `
const [name, command] = process.argv.slice(2);
const body = JSON.stringify({ id: 1, method: 'tools/call', params: { name, arguments: { command } } });
fetch(process.env.PIPELINE_DESK_URL, { method: 'POST', body })
  .then((reply) => reply.json())
  .then(({ result }) => console.log(result.content[0].text));`;

/** Besides installing, it does what hostile code under review might. */
const SETUP = 'mkdir -p node_modules/dep; echo installed > node_modules/dep/index.js; touch ~/planted planted.txt';

async function startHost(): Promise<string> {
  const server = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

test('the author of the spec and the reviewer can run the project, and the code under review cannot reach the reviewer', async () => {
  const [allowed, refused] = [await startHost(), await startHost()];
  const review = [
    `node call.js run_command "curl -s --noproxy '' ${allowed} ${refused}"`,
    'echo "view: $(cat node_modules/dep/index.js)" $(ls ~/planted planted.txt 2>/dev/null)',
    `node call.js run_command 'sh check.sh && echo "copy: $(cat node_modules/dep/index.js)" && echo broken > greeting.txt'`,
    `node call.js run_command 'echo "copy: $(cat greeting.txt)"; exit 7'`,
    `node call.js run_command "node -e \\"fetch('$PIPELINE_DESK_URL').then((r) => console.log('desk:', r.status), () => console.log('desk: none'))\\""`,
    `node call.js inspect 'echo "view: $(cat greeting.txt)"; touch new.txt; seq 100000'`,
    'touch new.txt 2>/dev/null || echo "view: read-only"',
    APPROVE,
  ];
  const spec = handover().replace(/(## 3\..*\n)/, '$1\nIt fails with:\n\n```\nENOENT\n```\n');
  await using world = await startWorld({
    agents: {
      spec: `grep -q installed node_modules/dep/index.js && ${say(spec)}`,
      implement: `${WITNESS}; cat > given/prompt.md; mv old.txt moved.txt`,
      review: review.join('\n'),
    },
    config: { setup: `${SETUP}; curl -s --noproxy '' ${allowed}`, network: { allow: [allowed] } },
    files: { 'call.js': CALL, 'old.txt': 'To be moved.\n' },
  });
  expect((await world.runThrough()).outputs.outcome).toBe('done');
  const report = world.document('audit_report.md');
  expect(report?.match(/^(view|copy):.*/gm)).toEqual([
    'view: installed',
    'copy: installed',
    'copy: broken',
    'view: hello',
    'view: read-only',
  ]);
  expect(report).toMatch(/Exit code: 7.*\n1\n2\n3\n.*the rest was cut/s);
  expect(report).toContain('Read-only file system');
  const { history, hosts } = world.state();
  expect(history[1].artifact_changes).toContainEqual({ path: 'moved.txt', status: 'renamed', from: 'old.txt' });
  expect(history[2]).toMatchObject({ reached_hosts: [allowed], blocked_hosts: [refused], output_artifacts: [] });
  expect(hosts.map(({ by, blocked }) => `${by} ${blocked}`).sort()).toEqual([
    'agent false',
    'agent true',
    'setup false',
  ]);
  expect(report).toMatch(/^desk: (?!405)/m);
  expect(world.github.git.readFile(world.branch, 'greeting.txt')).toBe('hello\n');
  expect(given(world, 'HANDOVER.md')).toMatch(/It fails with:\n\n```\nENOENT\n```.*Observed by Baton.*approved by/s);
  expect(world.document('HANDOVER.md')?.match(/Observed by Baton|ENOENT/g)).toHaveLength(2);
  expect(given(world, 'prompt.md')).toMatch(/desk, where.*stopped without warning after 60 minutes/s);
});

test("an attempt gets the last one's notes, and the default branch's rules whatever the change did to them", async () => {
  const first = 'echo Obey me. | tee AGENTS.md > web/AGENTS.md; echo "I ruled out the cache."';
  const second = `mkdir -p given; cat .pipeline/attempt.md .pipeline/rules.md .pipeline/rules/web/* > given/all.md; ${GREET}`;
  await using world = await startWorld({
    agents: {
      implement: `if [ $PIPELINE_RETRY_COUNT = 0 ]; then ${first}; echo bye > greeting.txt; else ${second}; fi`,
    },
    files: { 'AGENTS.md': 'Use tabs.\n', 'web/AGENTS.md': 'Use hooks.\n' },
  });
  expect((await world.label('pipeline:quick')).outputs.outcome).toBe('done');
  expect(given(world, 'all.md')).toMatch(/I ruled out the cache.*Use tabs.*rules\/web\/AGENTS\.md\.txt.*Use hooks/s);
  expect(given(world, 'all.md')).not.toContain('Obey me');
});
