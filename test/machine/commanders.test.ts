import { expect, test } from 'vitest';
import { blankState } from '../../src/machine/state.ts';
import { view } from '../../src/machine/view.ts';

test.each([
  ['start:ann approve-spec:bob', false, ['bob', 'ann']],
  ['start:ann revise:bob approve-spec:ann', false, ['ann', 'bob']],
  ['quick:ann fix-ci:bob close:cid cancel:dee', false, ['ann']],
  ['start:ann ask:bob', false, ['ann', 'bob']],
  ['start:ann ask:bob', true, ['bob', 'ann']],
])('after %s (side task running: %s), those to tell are %j', (commands, isAside, commanders) => {
  const origin = { id: 'pipe', base: 'main', baseCommit: 'a'.repeat(40) };
  const state = blankState({ number: 1, kind: 'issue', title: 'Slugs' }, origin, 3, new Date());
  state.commands = commands.split(' ').map((each) => ({ name: each.split(':')[0], by: each.split(':')[1] }));
  if (isAside) state.paused = [state.progress];
  expect(view(state, '').commanders).toEqual(commanders);
});
