import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import type { GateResult } from '../../src/formats/results.ts';
import type { MessageOf, TrackedFinding } from '../../src/machine/message.ts';
import type { HistoryEntry } from '../../src/machine/records.ts';
import type { View } from '../../src/machine/view.ts';

export const REPO_URL = 'https://github.com/acme/widgets';
export const BRANCH = 'pipeline/issue-1';
export const COMMIT = '3f9c2ab'.padEnd(40, '0');

/** By another parser than Baton's own, and with HTML and any protocol let through. */
export function toHtml(markdown: string): string {
  const dangerous = { allowDangerousHtml: true, allowDangerousProtocol: true };
  return micromark(markdown, { ...dangerous, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
}

export function aView(changes: Partial<Omit<View, 'pull'>> & { pull?: Partial<View['pull']> } = {}): View {
  return {
    id: 'pipe_issue_1_88f9a',
    number: 1,
    kind: 'issue',
    title: 'Add a slugify function',
    hasPipeline: true,
    hasStatusComment: true,
    status: 'IN_PROGRESS',
    label: 'pipeline:spec',
    standing: 'running',
    problems: [],
    checks: null,
    headline: 'Writing the spec (codex)',
    options: [{ command: 'cancel', takesNotes: false, effect: 'stop' }],
    stop: null,
    running: null,
    waiting: [],
    commanders: [],
    history: [],
    failures: { used: 0, max: 3 },
    cost: { usd: 0, estimated: false, unmetered: 0 },
    approval: null,
    selection: null,
    firedRules: [],
    settings: [],
    specPath: 'docs/specs/issue-1.md',
    specCommit: null,
    branch: BRANCH,
    baseBranch: 'main',
    head: null,
    warnings: [],
    statuses: [],
    messages: [],
    forgeCache: {},
    stateCommit: 'b'.repeat(40),
    ...changes,
    pull: {
      number: null,
      wanted: false,
      epoch: 1,
      ready: false,
      draft: 'until-approved',
      labels: [],
      isPart: false,
      descriptions: [],
      gate: null,
      ...changes.pull,
    },
  };
}

export function aRun(changes: Partial<HistoryEntry> = {}): HistoryEntry {
  return {
    stage: 'IMPLEMENTATION',
    step: 'implement',
    agent: 'claude',
    status: 'COMPLETED',
    at: '2026-01-05T10:00:00Z',
    output_artifacts: [],
    session_id: null,
    num_turns: 12,
    cost_usd: 0.5,
    task: 'nonce',
    vendor: 'anthropic',
    estimated: false,
    seconds: 95,
    commit: null,
    verdict: null,
    failure: null,
    blocked_hosts: [],
    denied_tools: [],
    run_url: `${REPO_URL}/actions/runs/7`,
    ...changes,
  };
}

export function aGate(changes: Partial<GateResult> = {}): GateResult {
  const commands = [{ phase: 'gate' as const, command: 'npm test', exit_code: changes.passed === false ? 1 : 0 }];
  return { passed: true, commands, timed_out: false, log: '', seconds: 14, blocked_hosts: [], ...changes };
}

export function aSpec(changes: Partial<MessageOf<'spec'>> = {}): MessageOf<'spec'> {
  return {
    kind: 'spec',
    key: 'spec-1',
    agent: 'codex',
    path: 'docs/specs/issue-1.md',
    commit: COMMIT,
    revision: 1,
    text: '## Goal & Scope\n\n- **Goal**: turn a title into a slug',
    open_questions: [],
    files: [],
    base_gate: aGate(),
    ...changes,
  };
}

export function aFinding(changes: Partial<TrackedFinding> = {}): TrackedFinding {
  const place = { file: 'slug.js', line: 1, inline: true };
  return { id: 'F1', agent: 'gemini', severity: 'major', text: 'Accents are dropped.', ...place, ...changes };
}

type Opinion = MessageOf<'review'>['opinions'][number];

export function anOpinion(changes: Partial<Opinion> = {}): Opinion {
  const criteria = [{ number: 1, met: true, note: '' }];
  return {
    agent: 'gemini',
    verdict: 'APPROVE',
    stated: true,
    same_vendor: false,
    prose: 'Sound.',
    unchecked: [],
    criteria,
    ...changes,
  };
}

export function aReview(changes: Partial<MessageOf<'review'>> = {}): MessageOf<'review'> {
  return {
    kind: 'review',
    key: 'review-1',
    pull_request: null,
    round: 1,
    commit: COMMIT,
    verdict: 'APPROVE',
    consequence: 'It is ready for you to merge.',
    criteria: ['Spaces become hyphens'],
    opinions: [anOpinion()],
    findings: [],
    earlier: [],
    dismissed: [],
    evidence: { files: 2, additions: 30, deletions: 1, diff_bytes: 900, out_of_scope: [], sensitive: [] },
    gate: { commit: COMMIT, result: aGate(), test_check: { result: 'fail_without_change', reason: '' } },
    ...changes,
  };
}
