import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { inShell } from '../../src/agents/command.ts';

function run(command, stopOnError = true) {
  const [program, ...args] = inShell(command, { stopOnError });
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', env: { PATH: process.env.PATH } });
  return { status, stdout, stderr };
}

test.each([
  'fail | cat',
  'cd . && fail && echo ok',
  'cd . &&\n  fail &&\n  echo ok # a comment',
  'cd . && \\\n  fail && echo ok',
  'false || fail && echo ok',
  'fail && echo ok; true',
  'echo 仕様🙂 >&2 && fail && echo ok',
  'fail && cat <<END\ntext\nEND',
  'fail <<END && echo ok\ntext\nEND',
  'if true; then\n  fail && echo ok\nfi',
  'for name in a b; do fail && echo $name; done',
  'case a in a) fail && echo ok;; esac',
  '{ fail && echo ok; true; } >&2',
  '(fail && echo ok\ntrue)',
  'check() {\n  fail && echo ok\n  true\n}\ncheck',
  'fail && export DONE=1',
  'fail && exit 0',
  'fail && { echo ok; exit; }',
  'check() { fail; true; }\ntrue && check',
])('the failure in %j ends the command, with its exit code', (lines) => {
  expect(run(`fail() { return 3; }\n${lines}\necho went on`)).toMatchObject({ status: 3, stdout: '' });
});

test.each(['! echo TODO | grep -q TODO', 'true && ! true', 'test -f absent && echo ok'])(
  '%j fails, and is named although it prints nothing',
  (line) => {
    expect(run(`true\n${line}\necho went on`)).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining(`This line failed: ${line}\n`),
    });
  },
);

test.each([
  ['true && echo a\n! false', 'a\n'],
  ['if false && true; then echo a; elif ! true; then echo b; else echo c; fi', 'c\n'],
  ['n=0; while [ $n -lt 2 ] && true; do n=$((n + 1)); done; until ! false; do :; done; echo $n', '2\n'],
  ['false && echo a || echo b\nfalse ||\n  echo c', 'b\nc\n'],
  ['cat <<END && true\nfalse && $((1 + 1))\nEND', 'false && 2\n'],
  ["echo 'false && a\nb' \\\n  c", 'false && a\nb c\n'],
  ['for n in 1 2 3; do\n  [ $n = 1 ] && continue\n  expr $n = 3 >/dev/null && break\n  echo $n\ndone', '2\n'],
  ['echo a | grep b && exit 1\necho a | grep b && { echo found; exit 1; }', ''],
  ['[ -f absent ] && exit 0\necho a | grep b && exit\necho c', 'c\n'],
  ['for n in 1 2; do expr $n = 2 && exit 0; done; exit 1', '0\n1\n'],
  ['[ -f absent ] && . ./absent\n[[ -n $UNSET ]] && export A=1\necho a | grep b && found=1', ''],
  ['both() { false && true; }\nif both; then echo a; fi\nboth || echo b', 'b\n'],
  ['set +e\n(exit 4) && true\necho $?', '4\n'],
  ['false && true &\nwait', ''],
  ['echo "$(false && echo a)" `false && echo b`', '\n'],
  ['#!/bin/bash\nset -euo pipefail\ntrue && echo $LINENO', '3\n'],
])('%j means what it means in bash', (lines, stdout) => {
  expect(run(`${lines}\ntrue`)).toEqual({ status: 0, stdout, stderr: '' });
});

test('`echo` leaves backslashes alone, and aliases are not expanded', () => {
  expect(run('alias echo=false\necho "a\\nb"').stdout).toBe('a\\nb\n');
});

test('bash itself reports a syntax error', () => {
  expect(run('true && true\nif then')).toMatchObject({ status: 2, stderr: expect.stringContaining('syntax error') });
});

test("an agent's command goes on after a failure, and may cut a pipe short", () => {
  expect(run('false && true\nyes a | head -1', false)).toMatchObject({ status: 0, stdout: 'a\n' });
});

test('nothing is added to the output of a failure that bash notices by itself', () => {
  for (const command of ['false && true', '(false && true)\ntrue'])
    expect(run(command)).toEqual({ status: 1, stdout: '', stderr: '' });
});
