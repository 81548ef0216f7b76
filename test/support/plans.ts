// A plan for the sample task, and a way to its parts.
import { World } from './world.ts';

/** An agent's answer with one part for each title. */
export function planOf(titles: string[], first = 1): string {
  const parts = titles.map((title, index) => `## Part ${first + index}: ${title}\n\nDo ${title} in \`greeting.txt\`.`);
  return ['Greet step by step.', ...parts, 'OUTCOME: SPLIT'].join('\n\n');
}

export const THREE_PARTS = planOf(['Alpha', 'Beta', 'Gamma']);

/** The sub-issues of the world's issue, each as a world of its own on the same GitHub. */
export function partsIn({ github, issue }: World): World[] {
  return github.model.issues.filter(({ parent }) => parent === issue).map(({ number }) => new World(github, number));
}
