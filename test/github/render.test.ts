import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ConfigFile } from '../../src/config/file.ts';
import { renderBlocked, renderHop, renderNote, renderSpec, renderStop } from '../../src/github/render/notices.ts';
import { renderInlineFinding, renderReview } from '../../src/github/render/review.ts';
import { renderStatus } from '../../src/github/render/status.ts';
import { parseVerdict } from '../../src/stages/review/markdown.ts';
import { failure } from '../../src/util/failure.ts';
import { handover } from '../support/sample.ts';
import { aFinding, aGate, anOpinion, aReview, aRun, aSpec, aView, COMMIT, REPO_URL, toHtml } from './samples.ts';

const review = (changes: Parameters<typeof aReview>[0]) => renderReview(aView(), aReview(changes), [], REPO_URL);

/** Every kind of body, with `text` wherever someone else's words can stand. */
function everyBody(text: string, many = 1): string[] {
  const times = <T>(item: T): T[] => Array(many).fill(item);
  const name = text.slice(0, 200);
  const stop = failure('agent_error', text, text);
  const view = aView({
    stop,
    warnings: times(text),
    settings: times(text),
    headline: `Reviewing (${name})`,
    history: times(aRun({ agent: name })),
  });
  const gate = aGate({ passed: false, log: text, commands: [{ phase: 'gate', command: text, exit_code: 1 }] });
  const finding = aFinding({ agent: name, text, file: name });
  const hop = { agent: name, position: 1, hops: 1, answer: text, document: 'hop-1.md', files: times(name) };
  const spec = aSpec({
    text: handover({ goal: text, scope: text, criteria: [text] }),
    agent: name,
    open_questions: times(text),
    files: times(name),
    base_gate: gate,
  });
  return [
    review({
      verdict: 'CHANGES_REQUESTED',
      criteria: times(text),
      opinions: [anOpinion({ agent: name, prose: text, criteria: [{ number: 1, met: false, note: text }] })],
      findings: times(finding),
      earlier: times({ ...finding, fixed: null }),
      evidence: {
        ...aReview().evidence,
        out_of_scope: [name],
        sensitive: [{ kind: 'binary', path: name, detail: name }],
      },
      gate: { commit: COMMIT, result: gate, test_check: { result: 'not_determined', reason: name } },
    }),
    renderStatus(view, REPO_URL),
    renderSpec(view, spec, REPO_URL),
    renderInlineFinding(view, finding, REPO_URL),
    renderStop(view, { kind: 'stop', key: 'k', failure: stop, log: text }, REPO_URL),
    renderHop(view, { kind: 'hop', key: 'k', ...hop }, REPO_URL),
    renderNote(text),
  ];
}

test("others' text is sanitised in every field of every body", () => {
  for (const body of everyBody(
    ')`| @everyone Closes #7 <img src=x> ![a](http://h.example/a)\n\n</details>\n```\n<!--',
  )) {
    const html = toHtml(body).replace(/<code[^>]*>[\s\S]*?<\/code>/g, '');
    expect(html).not.toMatch(/@everyone|#7|<img|<!--/);
    expect(html.split('<details').length).toBe(html.split('</details>').length);
  }
});

test.each([
  ['long texts', `\`\`\`\n${'長い行です。\n'.repeat(20_000)}`, 1],
  ['long lists', 'word '.repeat(30), 600],
])('%s are shortened to fit, say so, and keep the verdict', (_, text, many) => {
  const bodies = everyBody(text, many);
  for (const body of bodies) expect(body.length).toBeLessThan(65_000);
  const [first = '', , spec] = bodies;
  expect(parseVerdict(first)).toBe('CHANGES_REQUESTED');
  expect(first).toContain(
    `**Shortened** to fit on GitHub. [Read the whole report](${REPO_URL}/blob/${'b'.repeat(40)}/`,
  );
  expect(spec).toContain('**Shortened** to fit on GitHub. Read the whole spec in [`docs/specs/issue-1.md`]');
});

test('a text of 44,000 CJK characters is shown whole', () => {
  expect(renderNote('語'.repeat(44_000))).toHaveLength(44_000);
});

test('the status comment does not show a run that was not metered as free', () => {
  const history = [aRun({ cost_usd: 0, vendor: null })];
  const shown = (usd) => renderStatus(aView({ history, cost: { usd, estimated: false, unmetered: 1 } }), REPO_URL);
  expect(shown(0)).toMatch(/cost unknown<.*\| not metered \|/s);
  expect(shown(1)).toContain('$1.00+<');
});

test('the status comment gives the state, the next step, the deadline and the cost', () => {
  const stopped = renderStatus(
    aView({
      status: 'HUMAN_INTERVENTION_REQUIRED',
      headline: 'Stopped',
      stop: failure('quota', 'The quota is spent.', 'Top it up.'),
      options: [
        { command: 'retry', takesNotes: true, effect: 'go on' },
        { command: 'start', takesNotes: false, effect: 'start over' },
      ],
      history: [aRun({ status: 'FAILED', failure: failure('gate_failed', '', '') }), aRun({ estimated: true })],
      cost: { usd: 1, estimated: true },
      pull: { number: 2 },
    }),
    REPO_URL,
  );
  expect(stopped).toMatch(/^### 🛑 Stopped\n\nThe quota is spent.\n\nTop it up./);
  expect(stopped).toContain('- Comment `/retry NOTES` to go on\n- Add the label `pipeline:start` to start over');
  expect(stopped).toMatch(/`claude` \| 1 \| ❌ gate failed .* \| \\\$0.50 \|\n.* 2 \| ✅ done .* ≈ \\\$0.50/);
  expect(stopped).toContain('<summary>2 runs · 3 min 10 s · ≈ $1.00</summary>');
  expect(stopped).not.toContain('Approve workflows');
  const running = { stage: 'spec', agent: 'codex', deadline: '2026-01-05T10:30:00Z', runUrl: 'https://run' } as const;
  const body = renderStatus(aView({ running }), REPO_URL);
  expect(body).toMatch(/\(https:\/\/run\).*2026-01-05 10:30 UTC.*`\/status` recovers it/);
  expect(body).not.toContain('Approve workflows');
});

test('warnings stand out above the next steps', () => {
  const body = renderStatus(aView({ warnings: ['`protected` matches no file.', 'Line 3\nis ignored.'] }), REPO_URL);
  expect(body).toContain(
    '> [!WARNING]\n> `protected` matches no file.\n> \n> Line 3\n> is ignored.\n\n- Comment `/cancel`',
  );
  expect(renderStatus(aView(), REPO_URL)).not.toContain('WARNING');
});

test.each([
  ['github.com', true],
  ['acme.ghe.com', true],
  ['github.acme.example', false],
])('on %s, a button starts the held checks: %s', (host, hasButton) => {
  const body = renderStatus(aView({ pull: { number: 2, ready: true } }), `https://${host}/acme/widgets`);
  expect(body.includes('Approve workflows to run')).toBe(hasButton);
  expect(body.includes('close the pull request and reopen it')).toBe(!hasButton);
});

test('the spec comment opens with the goal and the open questions, and folds the handover away', () => {
  const spec = aSpec({ text: handover(), open_questions: ['Keep emoji?'], base_gate: aGate({ passed: false }) });
  const body = renderSpec(aView(), spec, REPO_URL);
  const [top, whole] = body.split('<details>');
  expect(top).toMatch(/^### .*\n\nGreet the user\.\n\n> \[!IMPORTANT]/);
  expect(top).toMatch(/Keep emoji\?.*already red on `main`.*failed at `npm test`.*`greeting.txt`.*says hello/s);
  expect([top.includes('Task Metadata'), whole]).toEqual([false, expect.stringMatching(/Task Metadata.*Add no dep/s)]);
  expect(body).toContain(`[edit the file](${REPO_URL}/edit/pipeline/issue-1/`);
});

test("a panel's review shows each verdict, and ticks only what all found met", () => {
  const met = (...numbers: number[]) => numbers.map((number) => ({ number, met: true, note: '' }));
  const body = review({
    verdict: 'CHANGES_REQUESTED',
    criteria: ['One', 'Two', 'Three', 'Four'],
    opinions: [
      anOpinion({ criteria: met(1, 2, 3), same_vendor: true }),
      anOpinion({
        agent: 'codex',
        verdict: 'CHANGES_REQUESTED',
        stated: false,
        criteria: [...met(1), { number: 2, met: false, note: 'No test' }],
      }),
    ],
    earlier: [true, false, null].map((fixed) => ({ ...aFinding(), fixed })),
    evidence: { ...aReview().evidence, diff_bytes: 500 * 1024, out_of_scope: ['infra/x.tf'] },
  });
  expect(body).toMatch(/^### ❌ Changes requested\n/);
  expect(body).toMatch(/`gemini` approves \(same vendor.*\n.*`codex` gave no verdict/);
  expect(body).toContain(
    '- [x] One\n- [ ] Two — **not met** (`codex`): No test\n- [ ] Three — *not answered* (`codex`)\n- [ ] Four — *not answered*\n',
  );
  for (const part of ['1 of 3 fixed', 'fail without the change', '500 KB, too large', '`infra/x.tf`', '`3f9c2ab`']) {
    expect(body).toContain(part);
  }
});

test("an earlier finding is recalled without its proof's file", () => {
  const text = 'It is off by one.\n\n`a.test.js`:\n\n```proof a.test.js\nfail();\n```';
  expect(review({ earlier: [{ ...aFinding({ text }), fixed: true }] })).toContain('F1 · It is off by one.\n');
});

test('the lines that allow blocked hosts are valid config', () => {
  const hosts = ['cdn.example.com', 'db.example.com:8443', '[2001:db8::1]', 'null'];
  const yaml = /```yaml\n([\s\S]*)```/.exec(renderBlocked({ kind: 'blocked', key: 'k', hosts }))?.[1] ?? '';
  expect(ConfigFile.parse(parse(yaml)).network.allow).toEqual(hosts);
});

test('a report that does not go through the criteria is not counted against them', () => {
  const plain = anOpinion({ agent: 'codex', criteria: [] });
  expect(review({ opinions: [plain] })).toContain('<details>\n<summary>Acceptance criteria: not answered one by one');
  expect(review({ opinions: [anOpinion(), plain] })).toMatch(/1 of 1 met<[\s\S]*`codex` did not answer them/);
  expect(review({ criteria: ['One', 'Two'] })).toContain('1 of 2 met, 1 not answered');
});
