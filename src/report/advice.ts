// Advice in the report. A pipeline on GitHub takes commands as comments, and a local one takes them in the terminal.

import type { Option } from '../machine/options.ts';
import { isFromTerminal } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import type { View } from '../machine/view.ts';
import { commandLine, inTerminal } from '../util/terminal-wording.ts';
import { shellWord } from '../util/text.ts';
import { onGitHub, type Wording } from '../util/wording.ts';
import { code, prose } from './format.ts';
import { type Content, html } from './html.ts';

/** A failure's reason or remedy. */
export function advice(state: State, wording: Wording): Content {
  return prose(isFromTerminal(state) ? inTerminal(wording, { number: state.subject.number }) : onGitHub(wording));
}

export function whatToType(state: State, { command, takesNotes, effect }: Option): Content {
  if (isFromTerminal(state))
    return html`Run ${code(commandLine(command, { number: state.subject.number }))} to ${effect}`;
  if (command === 'start') return html`Add the label ${code('pipeline:start')} to ${effect}`;
  return html`Comment ${code(`/${command}${takesNotes ? ' NOTES' : ''}`)} to ${effect}`;
}

export function howToMerge(state: State): Content {
  const { name, pullRequest } = state.branch;
  if (isFromTerminal(state))
    return html`Read the change, then run ${code(`git merge ${shellWord(name ?? '')}`)} to take it`;
  return html`Read ${pullRequest ? `pull request #${pullRequest}` : 'the pull request'} on GitHub, then merge it`;
}

/** The command that makes a stalled pipeline go on. */
export function recovery(state: State): Option {
  return {
    command: isFromTerminal(state) ? 'retry' : 'status',
    takesNotes: false,
    effect: 'go on from where it stopped',
  };
}

export function warningsOf(view: View): Content {
  return view.warnings.map((text) => html`<div class="warning"><b>Warning</b> ${prose(text)}</div>`);
}
