import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import picomatch from 'picomatch';
import type { Call, Prepared, Reply } from './call.ts';
import { type Model, may, type RefUpdate, type Token } from './model.ts';
import { followBranches } from './pulls.ts';
import { GIT_ENV, NO_COMMIT } from './repository.ts';
import { violationsOf } from './rulesets.ts';

/**
 * Prints `REF RULE`, `REF TIMEOUT` or `REF PATH` for a ref that it declines. A merge counts only for what differs from
 * every parent. A new ref is also compared with the default branch as it is now, so being behind is enough.
 * Outside branches and tags, having no workflows is no fault, and the state's refs are not looked at to save time.
 */
const UPDATE_HOOK = `#!/bin/sh
case " $RULED_REFS " in *" $1 "*) echo "$1 RULE"; exit 1 ;; esac
case $1 in refs/heads/* | refs/tags/*) ;; refs/baton/*) exit 0 ;; *) only=--diff-filter=d ;; esac
[ -n "$MAY_CHANGE_WORKFLOWS" ] || [ "$3" = ${NO_COMMIT} ] && exit 0
[ -z "$WORKFLOW_CHECK_TIMES_OUT" ] || [ -n "$only" ] || { echo "$1 TIMEOUT"; exit 1; }
paths=$(git log --format= --name-only --no-renames --full-history -c "$3" --not --branches -- .github/workflows/)
[ -z "$paths" ] && [ "$2" = ${NO_COMMIT} ] && paths=$(git diff $only --name-only --no-renames HEAD "$3" -- .github/workflows/)
[ -z "$paths" ] || { echo "$1 $(echo "$paths" | grep -m1 .)"; exit 1; }
`;

/** What the rules say against each ref that they decline. */
type Violations = Map<string, string[]>;

export function installHook(directory: string): void {
  mkdirSync(join(directory, 'hooks'));
  writeFileSync(join(directory, 'hooks', 'update'), UPDATE_HOOK, { mode: 0o755 });
}

export function textReply(status: number, text: string, headers = {}): Reply {
  return { status, headers: { 'content-type': 'text/plain', ...headers }, body: Buffer.from(`${text}\n`) };
}

/** Git's packets up to the first flush. */
function unpack(data: Buffer): Buffer[] {
  const packets: Buffer[] = [];
  for (let at = 0; ; ) {
    const length = Number.parseInt(data.toString('latin1', at, at + 4), 16);
    if (!(length >= 4)) return packets;
    packets.push(data.subarray(at + 4, at + length));
    at += length;
  }
}

function pack(packets: string[]): string {
  return `${packets.map((text) => (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text).join('')}0000`;
}

function requestedUpdates(body: Buffer): RefUpdate[] {
  return unpack(body).flatMap((packet) => {
    const [, before = '', after = '', ref] = /^(\w{40}) (\w{40}) ([^\0\n]+)/.exec(String(packet)) ?? [];
    return ref ? [{ ref, before, after }] : [];
  });
}

/** Runs one of git's two services as `git http-backend` would, which saves a process on each request. */
async function runService(model: Model, args: string[], input: Buffer, env: NodeJS.ProcessEnv): Promise<Buffer> {
  const child = spawn('git', [...args, '--stateless-rpc', model.git.directory], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: { ...GIT_ENV, ...env },
  });
  // Git may answer a bad request without reading it.
  child.stdin.on('error', () => {}).end(input);
  return buffer(child.stdout);
}

/** In protocol 2 a fetch is first told only what the server can do, which is the same for every repository. */
let capabilities: Buffer | undefined;

async function advertise(model: Model, service: string, env: NodeJS.ProcessEnv): Promise<Buffer> {
  const ask = (): Promise<Buffer> => runService(model, [service, '--advertise-refs'], Buffer.alloc(0), env);
  if (service !== 'upload-pack' || env.GIT_PROTOCOL !== 'version=2')
    return Buffer.concat([Buffer.from(pack([`# service=git-${service}\n`])), await ask()]);
  if (!capabilities?.length) capabilities = await ask();
  return capabilities;
}

/** Git can only report "hook declined", so the report is rewritten in GitHub's words. */
function explain(output: Buffer, token: Token, violations: Violations): { report: string[]; body: Buffer } {
  const packets = unpack(output);
  const band = (number: number): Buffer =>
    Buffer.concat(packets.filter((packet) => packet[0] === number).map((packet) => packet.subarray(1)));
  const notes = String(band(2)).split('\n');
  const messages: string[] = [];
  const report = unpack(band(1)).map((packet) => {
    const ref = /^ng (\S+) hook declined/.exec(String(packet))?.[1];
    if (!ref) return String(packet);
    const cause = notes.find((note) => note.startsWith(`${ref} `))?.slice(ref.length + 1);
    if (cause === 'RULE') {
      const list = violations.get(ref)?.map((violation) => `- ${violation}\n\n`);
      messages.push(`\x02error: GH013: Repository rule violations found for ${ref}.\n\n${list?.join('')}`);
      return `ng ${ref} push declined due to repository rule violations\n`;
    }
    if (cause === 'TIMEOUT') {
      return `ng ${ref} Unable to determine if workflow can be created or updated due to timeout; \`workflows\` scope may be required.\n`;
    }
    const [who, right] =
      token.user.type === 'Bot'
        ? ['GitHub App', '`workflows` permission']
        : ['Personal Access Token', '`workflow` scope'];
    return `ng ${ref} refusing to allow a ${who} to create or update workflow \`${cause}\` without ${right}\n`;
  });
  const declined = output.includes('hook declined') && !output.includes('pre-receive hook declined');
  return { report, body: declined ? Buffer.from(pack([...messages, `\x01${pack(report)}`])) : output };
}

function recordPush(model: Model, login: string, requested: RefUpdate[], report: string[]): void {
  const updates = requested.map((update) => {
    if (report.includes(`ok ${update.ref}\n`)) return update;
    const prefix = `ng ${update.ref} `;
    return {
      ...update,
      refused: report.find((line) => line.startsWith(prefix))?.slice(prefix.length, -1) ?? 'no report',
    };
  });
  model.pushes.push({ login, updates });
  const moved = updates.filter((update) => !('refused' in update));
  if (moved.some(({ ref }) => ref.startsWith('refs/heads/'))) followBranches(model);
  for (const update of moved) model.emit({ kind: 'ref', login, ...update });
}

/** `settings.ruleset` is a rule that Baton cannot see coming, like one that is added while an agent works. */
function judge(model: Model, { user }: Token, updates: RefUpdate[], body: Buffer): Violations {
  const { ruleset } = model.settings;
  const objects = body.indexOf('0000PACK');
  if (model.apps.rulesets && objects >= 0) model.git.run(['unpack-objects', '-q'], body.subarray(objects + 4));
  const judged = updates.map((update): [string, string[]] => [
    update.ref,
    ruleset && picomatch.isMatch(update.ref, `refs/heads/${ruleset}`)
      ? ['Cannot update this protected ref.']
      : violationsOf(model, user.login, update),
  ]);
  return new Map(judged.filter(([, violations]) => violations.length > 0));
}

function hookEnvironment({ settings }: Model, token: Token, violations: Violations): Record<string, string> {
  return {
    RULED_REFS: [...violations.keys()].join(' '),
    WORKFLOW_CHECK_TIMES_OUT: settings.workflowCheckTimesOut ? '1' : '',
    MAY_CHANGE_WORKFLOWS: may(token, 'workflows', true) ? '1' : '',
  };
}

export function prepareGit(model: Model, token: Token, request: IncomingMessage, url: URL, body: Buffer): Prepared {
  const push = url.href.endsWith('git-receive-pack');
  const service = push ? 'receive-pack' : 'upload-pack';
  const zipped = request.headers['content-encoding'] === 'gzip';
  const plain = zipped ? gunzipSync(body) : body;
  const updates = push ? requestedUpdates(plain) : [];
  const { login } = token.user;
  const about = {
    method: request.method ?? '',
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    login,
  };
  const call: Call = {
    kind: push ? 'push' : 'fetch',
    write: updates.length > 0,
    ...about,
    ...(push && { updates, bytes: body.length }),
  };

  async function perform(): Promise<Reply> {
    if (!may(token, 'contents', false)) return textReply(404, 'Repository not found.');
    if (push && !may(token, 'contents', true)) return textReply(403, 'Write access to repository not granted.');
    const violations = judge(model, token, updates, plain);
    const env = {
      GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
      ...hookEnvironment(model, token, violations),
    };
    const isFirst = url.pathname.endsWith('/info/refs');
    const reply = {
      status: 200,
      headers: { 'content-type': `application/x-git-${service}-${isFirst ? 'advertisement' : 'result'}` },
      body: await (isFirst ? advertise(model, service, env) : runService(model, [service], plain, env)),
    };
    if (!call.write) return reply;
    const explained = explain(reply.body, token, violations);
    recordPush(model, login, updates, explained.report);
    return { ...reply, body: explained.body };
  }

  return { call, perform };
}
