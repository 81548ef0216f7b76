import { expect, test } from 'vitest';
import { readAgentInstructions } from '../../src/worker/instructions.ts';
import { openTestProject } from '../engine/project.ts';

async function rulesOf(files: Record<string, string>, more = '') {
  const writes = Object.entries(files).map(
    ([path, text]) =>
      `mkdir -p "$(dirname '${path}')"; echo ${Buffer.from(text).toString('base64')} | base64 -d > '${path}'`,
  );
  using project = await openTestProject({}, [...writes, more].join('\n'));
  return await readAgentInstructions(project.repo, await project.project.tip());
}

function sources(text: string) {
  return [...text.matchAll(/^# From `(.*)`/gm)].map((match) => match[1]);
}

test("every vendor's rules are given, and the same text once", async () => {
  const { text } = await rulesOf(
    {
      'AGENTS.md': 'Use tabs.\nBe brief.\n',
      'GEMINI.md': '\uFEFFUse tabs.\r\nBe brief.\r\n\r\n',
      '.claude/CLAUDE.md': 'テストを書く。',
      '.github/copilot-instructions.md': 'No globals.',
      '.claude/rules/db/sql.md': '---\npaths: [db/**]\n---\nNo stars.',
      '.cursor/rules/style.mdc': 'Short lines.',
      '.github/instructions/go.instructions.md': 'Wrap errors.',
      '.claude/settings.json': '{"hooks": {}}',
    },
    'ln -s AGENTS.md CLAUDE.md',
  );
  expect(sources(text)).toEqual([
    'AGENTS.md',
    '.claude/CLAUDE.md',
    '.github/copilot-instructions.md',
    '.claude/rules/db/sql.md',
    '.cursor/rules/style.mdc',
    '.github/instructions/go.instructions.md',
  ]);
  expect(text).toMatch(/Be brief.*テストを書く.*paths: \[db/s);
});

test('imports come from inside the repository, and not from code or an address', async () => {
  const { text } = await rulesOf(
    {
      'CLAUDE.md':
        'See @docs/a.md. Not `@no.md`, me@no.md, @/etc/passwd, @../no.md, @out.md or @types/node.\n```\n@no.md\n```',
      'docs/a.md': 'Then (@./b.md) and @../CLAUDE.md',
      'docs/b.md': 'The end.',
      'no.md': 'Never.',
    },
    'ln -s /etc/passwd out.md',
  );
  expect(sources(text)).toEqual(['CLAUDE.md', 'docs/a.md', 'docs/b.md']);
});

test('nested rules, the guide for contributors, skills and what is too long are pointed to', async () => {
  const skill = '---\r\nname: release\r\ndescription: >\r\n  Cuts a\r\n  release.\r\n---\r\nRun run.sh.';
  const { text, files } = await rulesOf(
    {
      'AGENTS.md': '@long.txt',
      'web/GEMINI.md': 'Use hooks.',
      'api/GEMINI.md': 'Use hooks.',
      '.github/Contributing.md': 'Add a test.',
      '.agents/skills/release/SKILL.md': skill,
      '.agents/skills/release/bin/run.sh': 'true',
      '.claude/skills/release/SKILL.md': skill,
      '.claude/skills/odd/SKILL.md': '---\ndescription: Use when: in doubt\n---\n',
    },
    'chmod +x .agents/skills/release/bin/run.sh; seq 100000 > long.txt',
  );
  expect([...files.keys()]).toEqual([
    'rules/long.txt.txt',
    'rules/api/GEMINI.md.txt',
    'rules/web/GEMINI.md.txt',
    'rules/.github/Contributing.md.txt',
    'skills/release/SKILL.md',
    'skills/release/bin/run.sh',
    'skills/odd/SKILL.md',
  ]);
  expect(files.get('skills/release/bin/run.sh')?.isExecutable).toBe(true);
  expect(text).toContain('- `.pipeline/skills/release/SKILL.md`: Cuts a release.');
  expect(text).toContain('- `.pipeline/skills/odd/SKILL.md`: Use when: in doubt');
  expect(text).not.toMatch(/Use hooks|Add a test|99999/);
});

test('a project without rules has none', async () => {
  expect(await rulesOf({})).toEqual({ text: '', files: new Map(), warnings: [] });
});
