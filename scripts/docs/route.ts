import { type Edge, EXITS, type Exit, type Flow } from '../../src/machine/flows/flow.ts';
import { FLOWS } from '../../src/machine/flows/index.ts';
import { table } from './table.ts';

const EXIT_NAMES = Object.keys(EXITS) as Exit[];

function inWords(exit: Exit): string {
  return exit.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

function nodeOf({ onFailure }: Flow, { to }: Edge): string {
  if (to === 'stop') return onFailure === 'wait' ? 'human_needed' : 'reply';
  return to.replace('-', '_');
}

function diagramOf(flow: Flow): string {
  const entries = Object.entries(flow.entries).map(([command, stage]) => `[*] --> ${stage}: ${command}`);
  const edges = Object.entries(flow.route).flatMap(([stage, node]) =>
    EXIT_NAMES.flatMap((exit) => {
      const edge = node[exit];
      return edge
        ? `${stage} --> ${nodeOf(flow, edge)}: ${inWords(exit)}${edge.counted ? ' (counted)' : ''}${edge.stops ? ' (after a stop)' : ''}`
        : [];
    }),
  );
  return ['```mermaid', 'stateDiagram-v2', ...[...entries, ...edges].map((line) => `  ${line}`), '```'].join('\n');
}

/** One diagram for each flow, with every entry and every edge. */
export function routeDiagram(): string {
  return Object.values<Flow>(FLOWS)
    .map((flow) => `**${flow.title}**\n\n${diagramOf(flow)}`)
    .join('\n\n');
}

/** What the names on the edges mean. */
export function routeTable(): string {
  return table(
    ['Exit', 'Meaning'],
    EXIT_NAMES.map((exit) => [inWords(exit), EXITS[exit]]),
  );
}
