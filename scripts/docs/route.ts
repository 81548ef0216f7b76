import type { Edge, Flow } from '../../src/machine/flows/flow.ts';

function lineOf(stage: string, exit: string, { to, counted, stops }: Edge): string {
  const node = to === 'stop' ? 'human_needed' : to.replace('-', '_');
  const words = exit.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return `${stage} --> ${node}: ${words}${counted ? ' (counted)' : ''}${stops ? ' (after a stop)' : ''}`;
}

/** A diagram with every entry and every edge of the flow. */
export function routeDiagram(flow: Flow): string {
  const entries = Object.entries(flow.entries).map(([command, stage]) => `[*] --> ${stage}: ${command}`);
  const edges = Object.entries(flow.route).flatMap(([stage, { label: _label, ...exits }]) =>
    Object.entries(exits).map(([exit, edge]) => lineOf(stage, exit, edge)),
  );
  return ['```mermaid', 'stateDiagram-v2', ...[...entries, ...edges].map((line) => `  ${line}`), '```'].join('\n');
}
