import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { FAILURE_CODES } from '../src/util/failure.ts';

const ROOT = join(import.meta.dirname, '..');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const pages = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

test('the README shows the workflow that is shipped and tested', () => {
  expect(read('README.md')).toContain(`\`\`\`yaml\n${read('.github/workflows/baton.yml')}\`\`\``);
});

test('the README lists every page', () => {
  expect(pages.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the troubleshooting page has one row for each failure code, and no other', () => {
  const rows = read('docs/guide/troubleshooting.md').match(/(?<=^\| `)\w+(?=` \|)/gm);
  expect(rows.toSorted()).toEqual(FAILURE_CODES.toSorted());
});

const withoutCode = (text) => text.replace(/^```.*?^```|`[^`\n]*`/gms, '');

/** As GitHub makes them from the headings. */
function anchorsOf(page) {
  const headings =
    read(page)
      .replace(/^```.*?^```/gms, '')
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(['README.md', 'AGENTS.md', 'CHANGELOG.md', ...pages])('the links in %s lead somewhere', (page) => {
  const links = [...withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
