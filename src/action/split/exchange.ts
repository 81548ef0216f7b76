// The directory that passes from job to job. Any job of a run can replace its artifacts, so nothing in it is trusted.

import { hash } from 'node:crypto';
import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { encodeGroup, encodeOutcome, parseOutcome } from '../../machine/codec.ts';
import { emptyOutcome, type Outcome, type Task, type TaskGroup } from '../../machine/task.ts';
import { BatonError, failureOf } from '../../util/failure.ts';
import { parseJson } from '../../util/json.ts';
import { formatBytes, LIMITS } from '../../util/limits.ts';
import { redact } from '../../util/redact.ts';

const TASK_FILE = 'task.json';

/** With a matrix the name includes the digest, because all members' and re-runs' outcomes arrive in one directory. */
function outcomeFile(digest: string, inMatrix: boolean): string {
  return inMatrix ? `outcome-${digest}.json` : 'outcome.json';
}

function parsedOutcome(content: Buffer): Outcome | null {
  try {
    return parseOutcome(content.toString());
  } catch {
    return null;
  }
}

export async function writeTask(exchange: string, group: TaskGroup): Promise<void> {
  await mkdir(exchange, { recursive: true });
  await writeFile(join(exchange, TASK_FILE), encodeGroup(group));
}

/** The task's text, and the number of the pipeline whose stored task it has to match. */
export async function readTask(exchange: string): Promise<{ number: number; text: string }> {
  const path = join(exchange, TASK_FILE);
  const text = await readFile(path, 'utf8').catch(() => '');
  const { data } = z.object({ number: z.int() }).safeParse(parseJson(text));
  if (!data) throw new Error(`${path} holds no task. Download the artifact of the \`claim\` job into \`exchange\`.`);
  return { number: data.number, text };
}

/** Writes the outcome and returns its digest. Anyone who can read the repository can download it, so it is redacted. */
export async function writeOutcome(
  exchange: string,
  outcome: Outcome,
  secrets: readonly string[],
  inMatrix = false,
): Promise<string> {
  const text = redact(encodeOutcome(outcome), secrets);
  const digest = hash('sha256', text);
  await writeFile(join(exchange, outcomeFile(digest, inMatrix)), text);
  return digest;
}

function refused(reason: string): BatonError {
  return new BatonError(
    'bad_outcome',
    reason,
    'Nothing of it was used. Look at the log and the runner of the `work` job.',
  );
}

async function checkedOutcome(exchange: string, digest: string, task: Task, inMatrix: boolean): Promise<Outcome> {
  if (!digest) throw refused('The `work` job left no outcome: it never began, was cancelled or lost its runner.');
  const path = join(exchange, basename(outcomeFile(digest, inMatrix)));
  const file = await lstat(path).catch(() => null);
  if (!file?.isFile()) throw refused('The outcome of the `work` job did not arrive.');
  if (file.size > LIMITS.outcomeBytes) {
    throw refused(`The outcome is larger than the limit of ${formatBytes(LIMITS.outcomeBytes)}.`);
  }
  const content = await readFile(path);
  if (hash('sha256', content) !== digest) throw refused('The outcome is not the one that the `work` job reported.');
  const outcome = parsedOutcome(content);
  if (!outcome) throw refused('The outcome is malformed.');
  if (outcome.nonce !== task.nonce) throw refused('The outcome is of another task.');
  return outcome;
}

/** Reads and checks an outcome. A missing or invalid one becomes an empty outcome with that failure. */
export function readOutcome(exchange: string, digest: string, task: Task, inMatrix = false): Promise<Outcome> {
  return checkedOutcome(exchange, digest, task, inMatrix).catch((error: unknown) =>
    emptyOutcome(task, failureOf(error)),
  );
}
