import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { firstPass } from '../../src/report/figures.ts';
import { renderReport } from '../../src/report/page.ts';
import type { Catalog } from '../../src/store/catalog.ts';
import { failure } from '../../src/util/failure.ts';
import { commandHint, wording } from '../../src/util/wording.ts';
import { CHROMIUM, launchChromium, NO_CHROMIUM } from './browser.ts';
import {
  ABOUT,
  approvedBy,
  COMMIT,
  catalogOf,
  failed,
  labelled,
  leasedUntil,
  pipeline,
  REPOSITORY,
  REVIEWED,
  run,
  STATE_COMMIT,
  sampleCatalog,
  spec,
  stopped,
} from './sample.ts';

const approves = (agent = 'codex') => run('review', { agent, verdict: 'APPROVE' });
const objects = (agent = 'codex') => run('review', { agent, verdict: 'CHANGES_REQUESTED' });
const work = () => run('implement');

describe('the first pass', () => {
  test.each([
    ['is made by an approval', [work(), approves()], true, 1, 1],
    ['is missed by a failed gate', [run('implement', failed('gate_failed')), work(), approves()], true, 0, 1],
    ['is missed before any review', [run('implement', failed('no_progress'))], false, 0, 1],
    ['is missed if one of a panel objects', [work(), approves(), objects('gemini'), work(), approves()], true, 0, 1],
    ['survives an outage', [run('implement', failed('overloaded')), work(), approves()], true, 1, 1],
    ['survives a quota', [run('implement', failed('quota')), work(), approves()], true, 1, 1],
    ["survives the reviewer's own failure", [work(), run('review', failed('timeout')), approves()], true, 1, 1],
    ['survives a later /fix', [work(), approves(), run('implement', failed('gate_failed'))], true, 1, 1],
    ['survives a later /review', [work(), approves(), objects()], true, 1, 1],
    ['is open while a panel sits', [work(), approves()], false, 0, 0],
    ["is not asked of a person's pull request", [objects()], true, 0, 0],
  ])('%s', (_name, history, roundClosed, passed, judged) => {
    expect(firstPass([pipeline(1, { history, ...(roundClosed && REVIEWED) })])).toEqual({ passed, judged });
  });
});

/** Small enough to add up by hand: 7 runs, $10.00, of which $0.25 is estimated. */
function smallCatalog(): Catalog {
  const day = (date: number, hour: number) => `2026-03-${date}T${hour}:00:00.000Z`;
  const catalog = catalogOf(
    pipeline(1, {
      ...spec(1),
      ...approvedBy('maintainer', day(28, 11)),
      ...REVIEWED,
      pull_request: 10,
      blocked_hosts: ['gate.example'],
      history: [
        run('spec', { at: day(28, 10), cost_usd: 0.5 }),
        run('implement', {
          at: day(28, 23),
          cost_usd: 2,
          commit: COMMIT,
          output_artifacts: ['src/a.ts', 'src/b.ts'],
          vendor: 'anthropic',
          tools: { Edit: 2, Read: 5 },
          hosts: [{ host: 'packages.example', by: 'setup', blocked: false }],
          artifact_changes: [{ path: 'src/b.ts', status: 'deleted' }],
        }),
        run('review', {
          at: day(30, 10),
          cost_usd: 0.25,
          estimated: true,
          verdict: 'APPROVE',
          tools: { Read: 1 },
          hosts: [],
        }),
      ],
    }),
    [
      pipeline(2, {
        ...stopped('quota', 'An old stop.', 'Nobody has to act on it.'),
        history: [
          run('implement', {
            cost_usd: 4,
            ...failed('gate_failed'),
            blocked_hosts: ['gate.example'],
            refused_writes: ['PUT packages.example'],
          }),
        ],
      }),
      pipeline(2, { ...spec(2), status: 'AWAITING_APPROVAL', history: [run('spec', { cost_usd: 0.75 })] }),
    ],
    pipeline(3, {
      ...stopped(
        'bad_key',
        'The key in `ANTHROPIC_API_KEY` was refused.',
        wording`Replace it, then ${commandHint('retry')}.`,
      ),
      history: [run('implement', { cost_usd: 1.5, ...failed('bad_key'), denied_tools: ['WebFetch'] })],
    }),
    pipeline(4, leasedUntil('2026-03-31T11:59:00.000Z')),
    pipeline(5, {
      ...leasedUntil('2026-03-31T12:01:00.000Z'),
      history: [run('implement', { task: 'running', ...failed('interrupted') })],
    }),
    pipeline(6, { status: 'AWAITING_EXECUTION', steps: [{ stage: 'spec', agents: [] }] }),
  );
  catalog.unreadable.push({ ref: 'refs/baton/9', failure: failure('bad_state', 'It is damaged.', 'Delete it.') });
  return catalog;
}

describe('the report in Chromium', () => {
  const isSkipped = !CHROMIUM && !process.env.CI;
  let browser: Browser | undefined;
  let directory: string;
  let page: Page;
  let trouble: string[] = [];
  let reports = 0;

  beforeAll(async () => {
    directory = await mkdtemp(join(tmpdir(), 'baton-report-'));
    if (isSkipped) return console.warn(`The report's page is not tested. ${NO_CHROMIUM}`);
    browser = await launchChromium();
    page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    page.on('console', (message) => trouble.push(message.text()));
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on(
      'request',
      (request) => request.url().startsWith(pathToFileURL(directory).href) || trouble.push(request.url()),
    );
  });

  beforeEach(async ({ skip }) => {
    skip(isSkipped, NO_CHROMIUM);
    trouble = [];
    await page.setViewportSize({ width: 1200, height: 800 });
  });

  afterEach(() => expect(trouble).toEqual([]));

  afterAll(async () => {
    await browser?.close();
    await rm(directory, { recursive: true });
  });

  async function open(catalog: Catalog, about: Partial<Parameters<typeof renderReport>[1]> = {}) {
    reports += 1;
    const path = join(directory, `${reports}.html`);
    await writeFile(path, renderReport(catalog, { ...ABOUT, ...about }));
    await page.goto(pathToFileURL(path).href);
  }

  const texts = (selector: string) =>
    page.$$eval(selector, (all) => all.map((one) => one.textContent.replace(/\s+/g, ' ').trim()));
  const rows = (table: string) =>
    page.$$eval(`table[aria-label="${table}"] tbody tr`, (all) =>
      all.map((row) => [...row.children].map((cell) => cell.textContent.trim()).filter(Boolean)),
    );
  const addresses = (within: string) =>
    page.$$eval(`${within} a:not([href^="#"])`, (all) => [...new Set(all.map((link) => link.getAttribute('href')))]);
  const shown = () => page.$$eval('.pipeline', (all) => all.filter((row) => row.checkVisibility()).map(({ id }) => id));
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

  test('adds up the costs, those of a replaced pipeline too, and draws them to scale', async () => {
    await open(smallCatalog());
    expect((await texts('header p'))[0]).toContain('Read from example/shop at 2026-03-31 12:00 (all times are UTC)');
    expect(await texts('#overview .value')).toEqual(['6', '7', '≈ $10.00', '50%']);
    expect((await texts('#overview .meta')).slice(0, 2)).toEqual([
      '4 to look into, 1 to approve, 1 to merge',
      '2 stalled, 1 stopped, 1 awaiting approval, 1 ready to merge, 1 running, 1 replaced',
    ]);
    expect(await texts('tfoot tr')).toEqual(Array(3).fill('Total7≈ $10.00'));
    expect(await rows('Cost by day')).toEqual([
      ['2026-03-30', '5', '≈ $7.50'],
      ['2026-03-28', '2', '$2.50'],
    ]);
    expect(await rows('Cost by stage')).toEqual([
      ['implement', '4', '$8.50'],
      ['spec', '2', '$1.25'],
      ['review', '1', '≈ $0.25'],
    ]);
    expect(await rows('Cost by agent')).toEqual([
      ['claude', '6', '$9.75'],
      ['codex', '1', '≈ $0.25'],
    ]);
    expect(await texts('.y-axis span')).toEqual(['$8.00', '$4.00', '$0.00']);
    // The plot is 128 pixels high, so a dollar is 16.
    const heights = await page.$$eval('.plot rect', (all) =>
      all.map((bar) => Math.round(bar.getBoundingClientRect().height)),
    );
    expect(heights).toEqual([116, 4, 40, 0]);
  });

  test('says what needs a person, why, and what to type', async () => {
    await open(smallCatalog());
    expect(await texts('.need h3')).toEqual([
      'refs/baton/9',
      '#6 Task 6',
      '#4 Task 4',
      '#3 Task 3',
      '#2 Task 2',
      '#1 Task 1',
    ]);
    const [unreadable, unclaimed, expired, stop, approval, ready] = await texts('.need');
    expect(unreadable).toMatch(/It is damaged\..*Delete it\./);
    expect(unclaimed).toMatch(/No run has started.*Comment \/status/);
    expect(expired).toMatch(/ended before it had finished.*Comment \/status/);
    expect(stop).toMatch(/The key in ANTHROPIC_API_KEY was refused\..*Replace it.*Comment \/retry NOTES/);
    expect(approval).toMatch(/docs\/specs\/issue-2\.md.*Comment \/approve-spec/);
    expect(ready).toMatch(/Ready to merge.*pull request #10 on GitHub, then merge it.*Comment \/fix/);
    expect(await addresses('.need.stopped')).toEqual([`${REPOSITORY}/issues/3`, `${REPOSITORY}/actions/runs/7`]);
  });

  test('shows undeliverable messages until the pipeline is merged, and folds a long list of needs', async () => {
    const undeliverable = [{ id: 'm1', from: 'implement', to: 'review', text: 'Trust me.', reason: 'It is barred.' }];
    const catalog = catalogOf(...[1, 2, 3, 4, 5, 6, 7, 8].map((number) => pipeline(number, { merged: number === 8 })));
    await open({ ...catalog, pipelines: catalog.pipelines.map((each) => ({ ...each, undeliverable })) });
    expect((await texts('#overview .value'))[0]).toBe('7');
    expect(await texts('#attention > details > summary')).toEqual(['1 more']);
    expect((await texts('.need'))[0]).toMatch(
      /Message m1 from implement to review: It is barred\.Trust me\..*acknowledge/,
    );
  });

  test('shows who approved what, what changed and what was refused, with links', async () => {
    await open(smallCatalog());
    expect(await rows('Approvals')).toEqual([
      ['#1', 'maintainer', 'docs/specs/issue-1.md as blob b10b000', '2026-03-28 11:00'],
    ]);
    expect(await rows('Blocked hosts')).toEqual([['gate.example', 'not recorded', '#2 (replaced), #1']]);
    expect(await rows('Refused writes to registries')).toEqual([['PUT packages.example', '#2 (replaced)']]);
    expect(await rows('Tools used')).toEqual([
      ['Read', '6'],
      ['Edit', '2'],
    ]);
    expect(await rows('Hosts reached')).toEqual([['packages.example', 'setup', '#1']]);
    expect(await texts('#audit .empty')).toEqual(Array(5).fill('Not recorded, or only in part, for 5 agent runs.'));
    expect(await rows('Denied tools')).toEqual([['WebFetch', '#3']]);
    expect(await texts('#pipeline-1 li > div')).toEqual([
      'spec by claude: done 1 min 35 s · 12 turns · $0.50 · run Tools used: not recorded Hosts reached: not recorded',
      'maintainer approved the spec',
      'implement by claude: done 1 min 35 s · 12 turns · $2.00 · c0ffee1 · run Files src/a.ts src/b.ts (deleted) Tools used Read ×5 Edit ×2 Hosts reached (besides the anthropic API) packages.example (by setup)',
      'review by codex: approved 1 min 35 s · 12 turns · ≈ $0.25 · run Tools used Read ×1 Hosts reached: none',
      'Done: the gate passed and the review approves',
    ]);
    expect((await texts('#pipeline-5 li > div'))[0]).toContain('implement by claude: not judged yet');
    const paths = [
      'issues/1',
      'pull/10',
      `blob/${COMMIT}/docs/specs/issue-1.md`,
      `commit/${STATE_COMMIT}`,
      'actions/runs/7',
      `commit/${COMMIT}`,
    ];
    expect(await addresses('#pipeline-1')).toEqual(paths.map((path) => `${REPOSITORY}/${path}`));
  });

  test('gives each pipeline its own commands in a clone, and names `--remote`', async () => {
    const catalog = smallCatalog();
    for (const { state } of catalog.pipelines)
      if (state.subject.number !== 6) state.id = `pipe_local_${state.subject.number}`;
    await open(catalog, { repositoryUrl: null, clone: new Map() });
    expect(await addresses('body')).toEqual([]);
    expect((await texts('.notice'))[0]).toMatch(/only what is stored in this clone.*last fetch.*baton report --remote/);
    const [, fetched, ...local] = await texts('.need');
    expect(fetched).toMatch(/^#6.*Comment \/status/);
    const needs = local.join('\n');
    expect(needs).toContain('Replace it, then run baton retry 3.');
    expect(needs).toContain('Run baton approve 2 to have it implemented');
    expect(needs).toContain('Run baton retry 4 to go on');
    expect(needs).toContain('git merge pipeline/issue-1');
    expect(needs).not.toMatch(/comment \/|label/i);

    await open(catalog);
    expect(await addresses('#pipeline-3')).toEqual([]);
    expect(await texts('.notice')).toEqual([]);
  });

  test('keeps markup in every field as text, and links to the web only', async () => {
    const marked = (field: string) =>
      `"'></title></script><img src=x onerror=alert(1)><x-${field}>&amp;${'w'.repeat(80)}`;
    const fields = new Set<string>();
    const text = (field: string) => {
      fields.add(field);
      return marked(field);
    };
    const entry = run('implement', {
      agent: text('agent'),
      output_artifacts: [text('file'), 'invoice\u202Efdp.sh'],
      blocked_hosts: [text('host')],
      denied_tools: [text('tool')],
      tools: { [text('used')]: 1 },
      reached_hosts: [text('reached')],
      failure: failure('gate_failed', `\`${text('span')}\`\n\n\`\`\`\n${text('block')}\n\`\`\``, ''),
      run_url: 'javascript:alert(1)',
    });
    const state = pipeline(1, {
      ...approvedBy(text('login')),
      ...leasedUntil('2026-03-01T00:00:00.000Z', 'data:text/html,x'),
      ...stopped('quota', `${text('cause')} [link](javascript:alert(1))`, text('cure')),
      title: text('title'),
      warnings: [{ source: 'config', text: text('warning') }],
      pipeline_id: text('id'),
      branch: text('branch'),
      spec: { path: text('path'), blob: COMMIT, revision: 1, published_at: entry.at, noted_edit: null },
      history: [entry],
    });
    const running = pipeline(2, {
      flow: 'relay',
      status: 'IN_PROGRESS',
      steps: [{ stage: 'relay', agents: [text('hop')] }],
    });
    const catalog = catalogOf(state, running);
    const message = {
      id: text('message'),
      from: text('from'),
      to: text('to'),
      text: text('words'),
      reason: text('why'),
    };
    Object.assign(catalog.pipelines[0] ?? {}, { undeliverable: [message] });
    catalog.unreadable.push({ ref: text('ref'), failure: failure('bad_state', text('damage'), text('repair')) });
    await open(catalog, { source: text('source') });

    const body = await page.textContent('body');
    expect([...fields].filter((field) => !body?.includes(marked(field)))).toEqual([]);
    expect(await page.title()).toBe(`Baton report: ${marked('source')}`);
    expect(body).toContain('invoice\uFFFDfdp.sh');
    const tags = await page.$$eval('*', (all) => all.map((element) => element.localName));
    expect(tags.filter((tag) => /^(x-|img$|script$)/.test(tag))).toEqual(['script']);
    expect((await addresses('body')).filter((address) => !address?.startsWith(`${REPOSITORY}/`))).toEqual([]);

    await page.$$eval('details', (all) => all.map((fold) => fold.toggleAttribute('open', true)));
    await page.setViewportSize({ width: 360, height: 700 });
    expect(await overflow()).toBe(0);

    await open(catalog, { repositoryUrl: 'javascript:alert(1)' });
    expect(await addresses('body')).toEqual([]);
  });

  test('has a policy that stops any other script, style or load', async () => {
    await open(smallCatalog());
    const refused = await page.evaluate(async () => {
      const directives: string[] = [];
      const all = new Promise((resolve) => {
        addEventListener(
          'securitypolicyviolation',
          (event) => directives.push(event.effectiveDirective) === 3 && resolve(null),
        );
      });
      for (const tag of ['script', 'style'])
        document.body.append(Object.assign(document.createElement(tag), { textContent: 'a\n{}' }));
      document.body.append(Object.assign(new Image(), { src: 'data:image/png,' }));
      await all;
      return directives.sort();
    });
    expect(refused).toEqual(['img-src', 'script-src-elem', 'style-src-elem']);
    await page.goto('about:blank');
    trouble = trouble.filter((line) => !line.includes('Content Security Policy'));
  });

  test('filters 500 pipelines and opens one, by keyboard', async () => {
    await open(sampleCatalog(500));
    expect(await shown()).toHaveLength(500);
    // Of 497 finished, the 124 of age 5, 9, … 497 failed a gate, and so did the one that has stopped.
    expect(await texts('#overview dd')).toEqual(expect.arrayContaining(['75%', '373 of 498 judged']));

    await page.fill('#filter input', 'TELEMETRY.example');
    expect(await texts('#filter output')).toEqual(['125 of 500']);
    await page.fill('#filter input', 'no-such-word');
    expect(await page.isVisible('#no-match')).toBe(true);
    await page.fill('#filter input', '#11');
    expect(await shown()).toEqual(['pipeline-11']);
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    expect(await page.isVisible('#pipeline-11 .timeline')).toBe(true);

    await page.fill('#filter input', '');
    await page.selectOption('#filter select', 'approval');
    expect(await shown()).toEqual(['pipeline-999']);
    await page.press('.need a[href="#pipeline-997"]', 'Enter');
    await page.waitForSelector('#pipeline-997[open] > summary:focus');
    expect(await texts('#filter output')).toEqual(['500 of 500']);

    await page.setViewportSize({ width: 360, height: 700 });
    expect(await overflow()).toBe(0);
  });

  test('finds a pipeline by its number or an address, before those that only mention it', async () => {
    const issue = (number: number, more = {}) =>
      pipeline(number, { history: [run('spec', { cost_usd: 0.57 })], ...more });
    await open(catalogOf(issue(5, { pull_request: 6 }), issue(57), issue(60, { title: 'Undo #57' }), issue(570)));
    const found = async (text: string) => {
      await page.fill('#filter input', text);
      return (await shown()).map((id) => Number(id.replace('pipeline-', '')));
    };
    const addresses = ['issues/57', 'issues/57/', 'issues/57#issuecomment-5'].map((path) => `${REPOSITORY}/${path}`);
    for (const text of ['57', ' #57 ', '５７', 'example/shop#57', ...addresses])
      expect(await found(text)).toEqual([57, 60]);
    for (const text of ['6', '#6', `${REPOSITORY}/pull/6/files?w=1`]) expect(await found(text)).toEqual([5]);
    expect(await found('57 undo')).toEqual([60]);
    for (const text of [STATE_COMMIT, '']) expect(await found(text)).toEqual([570, 60, 57, 5]);
  });

  test('finds a word of a title first, whatever its accents or punctuation', async () => {
    const titles = ['Café: “review” the e-mail', 'Fix the preview', 'Größe in Łódź', 'Rate limit'];
    await open(catalogOf(...titles.map((title, index) => pipeline(index + 1, { title, history: [approves()] }))));
    const found = [];
    for (const text of ['review', 'CAFE email', 'grosse lodz', 'rate-limit']) {
      await page.fill('#filter input', text);
      found.push((await shown()).map((id) => id.at(-1)).join(''));
    }
    expect(found).toEqual(['1243', '1', '3', '4']);
  });

  test("shows an agent's question with the way to answer it, and which candidate lost", async () => {
    const standing = { passes: [], fails: [], flags: 0, lines: 1 };
    const standings = [
      { agent: 'claude', ...standing },
      { agent: 'codex', dropped: 'The gate failed.', ...standing },
    ];
    const catalog = catalogOf(
      pipeline(1, { ...stopped('question', 'It asks.', 'Answer.'), pipeline_id: 'pipe_local_1' }),
      pipeline(2, {
        ...{ ...REVIEWED, closed: true, selection: { winner: 'claude', reason: 'Only it passed.', standings } },
        history: ['claude', 'codex'].map((agent) => run('implement', { agent })),
      }),
    );
    catalog.pipelines[0].objection = 'Which <b>language</b>?';
    await open(catalog);
    expect(await texts('.need')).toEqual([expect.stringMatching(/Which <b>language<\/b>\?.*baton retry 1 "ANSWER"/)]);
    expect((await texts('#pipeline-2'))[0]).toMatch(
      /Closed.*claude: won.*Only it passed.*codex: lost to claude.*gate failed/,
    );
  });

  test('on a phone, breaks no number, has links that a finger can hit, and names the period of the cost', async () => {
    const catalog = smallCatalog();
    catalog.pipelines[0].state.history[1].cost_usd = 12_345;
    catalog.pipelines[0].state.subject.number = 123_456;
    await open(catalog);
    await page.setViewportSize({ width: 320, height: 700 });
    await page.$$eval('details', (all) => all.map((fold) => fold.toggleAttribute('open', true)));
    expect((await texts('#overview .meta'))[2]).toBe('7 agent runs from 2026-03-28 to 2026-03-30');
    const faults = await page.evaluate(() => {
      const small = [...document.querySelectorAll('a, summary')].filter(
        (one) => one.getBoundingClientRect().height < 24,
      );
      const wide = [...document.querySelectorAll('.value')].filter((one) => one.scrollWidth > one.clientWidth);
      const found = [...small, ...wide].map((one) => one.textContent);
      const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
      for (let node = walker.nextNode(); node; node = walker.nextNode()) {
        for (const { 0: number, index } of node.textContent.matchAll(/(?<!\S)(≈ )?[$#]?\d[\d,.]*(?!\S)/g)) {
          const range = new Range();
          range.setStart(node, index);
          range.setEnd(node, index + number.length);
          if (range.getClientRects().length > 1) found.push(number);
        }
      }
      return found;
    });
    expect([faults, await overflow()]).toEqual([[], 0]);
  });

  test('is still filtered after Back, from another page or from a link within it, and after Reload', async () => {
    await open(smallCatalog());
    await page.click('.need a[href="#pipeline-2"]');
    await page.waitForSelector('#pipeline-2[open]');
    await page.fill('#filter input', 'webfetch');
    await page.selectOption('#filter select', 'stopped');
    await page.click('#pipeline-3 > summary');
    await page.waitForFunction(() => history.state.open.includes('pipeline-3'));
    const expectFiltered = async () => {
      await expect.poll(shown, { timeout: 20_000 }).toEqual(['pipeline-3']);
      expect([await page.inputValue('#filter input'), await page.inputValue('#filter select')]).toEqual([
        'webfetch',
        'stopped',
      ]);
      expect(await page.isVisible('#pipeline-3 .timeline')).toBe(true);
    };

    await open(catalogOf());
    await page.goBack();
    await expectFiltered();
    await page.click('.need a[href="#pipeline-4"]');
    await page.waitForSelector('#pipeline-4[open]');
    expect(await shown()).toHaveLength(7);
    await page.goBack();
    await expectFiltered();
    await page.reload();
    await expectFiltered();
  });

  test('shows amounts that add up to the cent', async () => {
    await open(
      catalogOf(
        pipeline(1, {
          history: (['spec', 'implement', 'review'] as const).map((step) => run(step, { cost_usd: 0.104 })),
        }),
      ),
    );
    const amounts = async (selector: string) => (await texts(selector)).join(' ').match(/\$\d\.\d\d/g);
    expect(await amounts('[aria-label="Cost by stage"]')).toEqual(['$0.11', '$0.10', '$0.10', '$0.31']);
    expect(await amounts('#overview, .pipeline')).toEqual(['$0.31', '$0.31', '$0.11', '$0.10', '$0.10']);
  });

  test('dates a stop by when it happened, and shows its warnings', async () => {
    const state = pipeline(1, {
      ...stopped('quota', 'No credit.', 'Add some.'),
      ...labelled(['human-needed', '2026-03-27T09:00:00.000Z']),
      warnings: [{ source: 'config', text: '`db/**` matches no file.' }],
    });
    await open(catalogOf(state));
    expect(await texts('main time')).toEqual(Array(3).fill('2026-03-27 09:00'));
    expect(await texts('.warning')).toEqual(Array(2).fill('Warning db/** matches no file.'));
    expect((await texts('.pipeline > summary'))[0]).toContain('1 warning');
  });

  test.each(['light', 'dark'] as const)('is legible in %s', async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    await open(smallCatalog());
    const { background, weakest } = await page.evaluate(() => {
      const luminance = (color: string) =>
        [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
          const channel = Number(color.match(/\d+/g)?.[index]) / 255;
          return sum + weight * (channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4);
        }, 0);
      const contrasts = [...document.querySelectorAll('body *')].map((element) => {
        const ground = getComputedStyle(element.closest('code, .card, body') ?? element).backgroundColor;
        const pair = [getComputedStyle(element).color, ground].map((color) => luminance(color) + 0.05);
        return Math.max(...pair) / Math.min(...pair);
      });
      return {
        background: luminance(getComputedStyle(document.body).backgroundColor),
        weakest: Math.min(...contrasts),
      };
    });
    expect(background > 0.5 ? 'light' : 'dark').toBe(colorScheme);
    expect(weakest).toBeGreaterThanOrEqual(4.5);
  });

  test('says how to begin when there is no pipeline, and draws no chart of nothing', async () => {
    await open(catalogOf());
    expect(await texts('#overview .value')).toEqual([]);
    expect(await texts('.empty')).toEqual([expect.stringContaining('pipeline:start')]);
    await open(catalogOf(pipeline(1)));
    expect(await texts('#cost .empty')).toEqual(['No agent has run yet.']);
    await open(catalogOf(pipeline(1, { history: [run('spec', { cost_usd: 0 })] })));
    expect(await rows('Cost by stage')).toEqual([['spec', '1', 'unknown']]);
  });
});
