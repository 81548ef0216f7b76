import { stopOf } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import { urlText } from '../util/text.ts';
import { type Content, html } from './html.ts';

/** The repository's address on the web, with no slash at the end; null for a local one. */
export type Site = string | null;

/** Anyone who can push can write a state, so its addresses may have any scheme. */
function webAddress(address: string | null): string | null {
  if (address === null || !URL.canParse(address)) return null;
  const { protocol, origin, pathname, search } = new URL(address);
  return protocol === 'https:' || protocol === 'http:' ? origin + pathname + search : null;
}

export function siteOf(repositoryUrl: string | null): Site {
  return webAddress(repositoryUrl)?.replace(/\/$/, '') ?? null;
}

function siteLink(site: Site, path: string, label: Content): Content {
  return site ? html`<a href="${site}/${urlText(path)}">${label}</a>` : label;
}

export function runLink(site: Site, runUrl: string | null): Content {
  const address = site && webAddress(runUrl);
  return address && html`<a href="${address}">run</a>`;
}

/** A link to the run in which the pipeline stopped or, failing that, the run that holds its lease. */
export function lastRunLink(site: Site, { progress, coordination: { lease } }: State): Content {
  const stop = stopOf(progress);
  return site && stop?.run ? siteLink(site, `actions/runs/${stop.run}`, 'run') : runLink(site, lease?.run.url ?? null);
}

export function commitLink(site: Site, commit: string): Content {
  return siteLink(site, `commit/${commit}`, html`<code>${commit.slice(0, 7)}</code>`);
}

export function specLink(site: Site, { work: { spec }, branch }: State): Content {
  return (
    spec &&
    siteLink(
      site,
      `blob/${spec.commit ?? branch.head ?? branch.baseCommit}/${spec.path}`,
      html`<code>${spec.path}</code>`,
    )
  );
}

/** The issue and the pull request, as far as they exist. */
export function threadLinks(site: Site, { subject: { kind, number }, branch: { pullRequest } }: State): Content[] {
  if (!site) return [];
  return [
    kind === 'issue' && siteLink(site, `issues/${number}`, html`Issue&nbsp;#${number}`),
    pullRequest !== null && siteLink(site, `pull/${pullRequest}`, html`Pull&nbsp;request&nbsp;#${pullRequest}`),
  ];
}
