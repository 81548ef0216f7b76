import { isCancel, select, text } from '@clack/prompts';
import type { PipelineHandle } from '../../engine/pipeline-handle.ts';
import type { GitObject } from '../../git/reader.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import type { CliContext, TerminalCommand } from '../local/context.ts';
import { quotedLines } from './messages.ts';
import { isAttended, type Line } from './terminal.ts';

/** The spec that an approval would cover: the file on the branch, or the state's copy if no spec is committed. */
export async function currentSpec(
  { source }: CliContext,
  { state, snapshot }: PipelineHandle,
): Promise<GitObject | null> {
  const spec = state?.work.spec;
  if (!spec || !snapshot) return null;
  if (!spec.path) {
    const stored = await source.repo.object(`${snapshot.commit}:${DOCUMENT.handover}`);
    return stored && { ...stored, id: spec.blob };
  }
  const tip = snapshot.tips.get(`refs/heads/${state.branch.name}`);
  return tip ? source.repo.object(`${tip}:${spec.path}`) : null;
}

/** Prints the spec, and returns its blob id. */
async function showSpec(cli: CliContext, pipeline: PipelineHandle): Promise<string | undefined> {
  const { state } = await pipeline.refresh();
  const spec = await currentSpec(cli, pipeline);
  if (!spec) return undefined;
  const path = state?.work.spec?.path;
  const heading: Line = [['bold', 'The spec'], path ? ` (${path} on ${state.branch.name})` : ''];
  cli.terminal.print([], heading, ...quotedLines(String(spec.content)), []);
  return spec.id;
}

async function ask(signal: AbortSignal): Promise<TerminalCommand | null> {
  const common = { output: process.stderr, signal };
  const name = await select({
    ...common,
    message: 'What should happen with this spec?',
    // An Enter that was typed while the agent worked must approve nothing.
    initialValue: 'later' as const,
    options: [
      { value: 'approve-spec', label: 'Approve it', hint: 'it is implemented, tested and reviewed' },
      { value: 'revise', label: 'Have it revised', hint: 'you say how' },
      { value: 'later', label: 'Decide later', hint: 'nothing is lost' },
      { value: 'cancel', label: 'Cancel the pipeline' },
    ] as const satisfies object[],
  });
  if (isCancel(name) || name === 'later') return null;
  if (name !== 'revise') return { name };
  const notes = await text({
    ...common,
    message: 'What should change?',
    validate: (value) => (value?.trim() ? undefined : 'Say what to change.'),
  });
  return isCancel(notes) ? null : { name, notes: withoutInvisible(notes) };
}

/** Shows the spec and prompts for approval. Returns null if the person does not decide now. */
export async function decide(cli: CliContext, pipeline: PipelineHandle): Promise<TerminalCommand | null> {
  const spec_blob = await showSpec(cli, pipeline);
  if (cli.options.yes) return { name: 'approve-spec', spec_blob };
  const answer = isAttended() ? await ask(cli.signal) : null;
  return answer && { ...answer, spec_blob };
}
