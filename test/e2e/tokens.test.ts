import { expect, test } from 'vitest';
import { handover, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

const token = (place) => `ghp_${place.padEnd(36, '0')}`;
/** The script's own text holds no token. */
const printed = (place) => `printf 'ghp_%s\\n' ${token(place).slice(4)}`;

test('tokens in words and logs are neither stored, posted nor passed on, and one in a test is committed', async () => {
  await using world = await startWorld({
    files: {
      'spec.sh': `grep -r ghp_ .pipeline && exit 1\n${say(handover())}\n${printed('LeakSpec')}`,
      'implement.sh': `grep -r ghp_Leak .pipeline && exit 1
        ${printed('Example')} > example.txt
        if [ -f .pipeline/feedback.md ]; then echo hello > greeting.txt; fi
        echo 'TITLE: Greet'; ${printed('LeakAnswer')}; ${printed('LeakProgress')} >&2`,
      'gate.sh': `${printed('LeakGate')}; grep -q hello greeting.txt`,
    },
    agents: { spec: 'sh spec.sh', implement: 'sh implement.sh' },
    config: { gate: 'sh gate.sh' },
    issue: { title: `Greet ${token('LeakTitle')}`, body: `It fails with ${token('LeakBody')}.` },
  });
  const { github, issue } = world;
  github.comment(issue, `Mine is ${token('LeakComment')}.`);
  const runs = [await world.label('pipeline:start'), await world.comment(`/approve-spec Try ${token('LeakNotes')}.`)];

  expect(runs.map(({ outputs }) => outputs.outcome)).toEqual(['awaiting-approval', 'done']);
  const history = github.git.run(['log', '--all', '--patch', '--text']);
  const posted = [
    world.said(),
    github.pull(world.pull).title,
    github.pull(world.pull).body,
    github.reviews(world.pull),
  ];
  expect(JSON.stringify([history, posted, runs]).match(/ghp_Leak[A-Za-z]+/g)).toBeNull();
  expect(github.git.readFile('pipeline/issue-1', 'example.txt')).toContain(token('Example'));
  expect(world.said()[0]).toContain('shaped like a credential');
});
