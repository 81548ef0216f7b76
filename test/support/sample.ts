// A tiny project and the texts that agents produce for it.

export const ISSUE = { title: 'Add a greeting', body: 'Write `hello` into greeting.txt.' };

/** Its gate passes unless greeting.txt exists and says something other than hello. */
export const PROJECT = {
  'README.md': '# Widgets\n',
  '.gitignore': 'ignored/\n',
  'check.sh': 'if [ -e greeting.txt ] && ! grep -q hello greeting.txt; then echo "not a greeting"; exit 1; fi\n',
};

export function handover({
  goal = 'Greet the user.',
  scope = '`greeting.txt`',
  criteria = ['greeting.txt says hello'],
} = {}) {
  return `# Agent Handover Protocol v1.1

## 1. Task Metadata

## 2. Goal & Scope

- **Goal**: ${goal}
- **In-Scope**: ${scope}
- **Out-of-Scope**: everything else

## 3. Completed Actions

- Read the repository.

## 4. Context & Constraints

- Add no dependencies.

## 5. Acceptance Criteria

${criteria.map((criterion) => `- ${criterion}`).join('\n')}

## 6. Next Actions for Receiver

- Make the change, with tests.

## 7. Open Questions

None
`;
}

/** A shell command that prints the text exactly, and ends it with a newline. */
export function say(text: string): string {
  return `printf '%s\\n' '${text.replaceAll("'", `'\\''`)}'`;
}

/** A shell command that runs the first script while no failure is counted, the second after one, and so on. */
export function byRetry(...scripts: string[]): string {
  const cases = scripts.map((script, index) => `${index === scripts.length - 1 ? '*' : index})\n${script}\n;;`);
  return `case "$PIPELINE_RETRY_COUNT" in\n${cases.join('\n')}\nesac`;
}

export const APPROVE = say('Looks right.\n\nVERDICT: APPROVE');
export const REJECT = say('The greeting is too curt.\n\nVERDICT: CHANGES_REQUESTED');
export const GREET = 'echo hello >> greeting.txt; echo Wrote it.';

/** A vendor's agent has to answer each criterion of a quick pipeline. */
export const QUICK_APPROVAL = '## Criteria\n\n- 1: met\n- 2: met\n\nVERDICT: APPROVE';
