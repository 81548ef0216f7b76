import { posix } from 'node:path';
import type { ProjectFiles } from '../util/project-files.ts';
import { downloadsFor } from './downloads.ts';
import type { Detected, Ecosystem, Needs } from './ecosystem.ts';
import { atAnyDepth, isManifest, manifestReader } from './manifests.ts';
import { readPins } from './pins.ts';
import { ECOSYSTEMS } from './registry.ts';
import { Folder } from './shared/folder.ts';
import { inFolder } from './shared/shell.ts';

export interface Commands {
  setup: string[];
  /** Null if nothing has tests to run. */
  gate: string[] | null;
}

interface Project extends Detected {
  /** The project's folder. Empty for the repository's root. */
  path: string;
  ecosystem: Ecosystem;
}

const MAX_DEPTH = 3;
const MAX_FOLDERS = 100;
const MAX_MANIFESTS = 200;
/** Folders that hold examples, docs or other people's code, and not the project itself. */
const NOT_THE_PROJECT =
  /(^|\/)([._][^/]*|node_modules|vendor|deps|extern(al)?|(third|3rd)[-_]?party|([^/]*[-_])?(example|sample|demo|template|fixture)s?|playgrounds?|docs?|website|bench(es|marks?)?|test[-_]?data|fuzz)(\/|$)/i;
/** Folders that only support a project above them, if that project has tests of its own. */
const AUXILIARY =
  /(^|\/)(([^/]*[-_])?(tests?|e2e)|test[-_][^/]*|testing|specs?|integration|scripts?|tools?|hack|support|contrib)(\/|$)/i;
const TEST_FILE =
  /((^|\/)(tests?|specs?|__tests__)(\/.*|[-_][^/]*)?|[._-](test|spec)s?)\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|c|cc|cpp|cs|php|exs|swift|lua|tcl|t|sh|bats|bzl)$/i;

/** Detects the commands of the projects at the root and in subfolders. `paths` lists the tree's files. */
export async function detectCommands(files: ProjectFiles, paths = files.names): Promise<Commands> {
  return commandsOf(await findProjects(new Folder(paths, (path) => files.read(path))));
}

/** Detects the commands, and what the project needs from the sandbox whichever commands the config names. */
export async function detectProject(files: ProjectFiles, paths = files.names): Promise<Commands & { needs: Needs }> {
  const root = new Folder(paths, (path) => files.read(path));
  const projects = await findProjects(root);
  const manifests = root.paths.filter(isManifest);
  const used = ECOSYSTEMS.filter(
    (ecosystem) => ecosystem.onDemand && manifests.some(atAnyDepth(ecosystem.manifests ?? [])),
  );
  const pins = projects.flatMap(({ ecosystem, manager = ecosystem, version }) =>
    version ? [[manager.name, version]] : [],
  );
  const downloads = [
    ...projects.flatMap((project) => project.downloads ?? []),
    ...downloadsFor(await dependenciesIn(root, manifests)),
  ];
  return {
    ...commandsOf(projects),
    needs: {
      ecosystems: used.map(({ name }) => name),
      // The pin that is nearest to the root wins.
      versions: Object.fromEntries(pins.toReversed()),
      toolchains: await readPins(root, ['', ...projects.filter(isTested).map(({ path }) => path)]),
      downloads: [...new Set(downloads)],
      repositories: [...new Set(projects.flatMap((project) => project.repositories ?? []))],
    },
  };
}

function isTested({ gate }: Project): boolean {
  return gate.length > 0;
}

function hasTests(project: Project): boolean {
  return isTested(project) && !project.lacksTests;
}

function commandsOf(projects: Project[]): Commands {
  const commands = (phase: 'setup' | 'gate'): string[] =>
    projects
      .filter((project) => !project.path || isTested(project))
      .flatMap(({ path, [phase]: own }) => own.map((command) => (path ? inFolder(path, command) : command)));
  const gate = commands('gate');
  return { setup: commands('setup'), gate: gate.length > 0 ? gate : null };
}

/** The projects at the root come first. A project that is not to be tested has an empty gate. */
async function findProjects(root: Folder): Promise<Project[]> {
  const top = await projectsIn(root, '', []);
  const below = await projectsBelow(root, top);
  const tested = below.filter(isTested);
  const hasOwnTests = root.paths.some(
    (file) => TEST_FILE.test(file) && !NOT_THE_PROJECT.test(file) && !tested.some(({ path }) => isIn(file, path)),
  );
  const needsLastResort = !top.some(hasTests) && (hasOwnTests || ![...top, ...below].some(isTested));
  const lastResorts = needsLastResort ? await projectsIn(root, '', [], true) : [];
  // A new project has no tests yet. Where there are tests, a command that finds none would pass on the wrong code.
  const kept = top.map((project) => (project.lacksTests && hasOwnTests ? { ...project, gate: [] } : project));
  return [...kept, ...lastResorts.slice(0, 1), ...below];
}

async function projectsIn(folder: Folder, path: string, covered: string[], lastResort = false): Promise<Project[]> {
  const projects: Project[] = [];
  for (const ecosystem of ECOSYSTEMS.filter(({ isLastResort = false }) => isLastResort === lastResort)) {
    const languages = [...covered, ...projects.map((project) => project.ecosystem.language)];
    const detected = languages.includes(ecosystem.language) ? null : await ecosystem.detect?.(folder);
    if (detected) projects.push({ ...detected, path, ecosystem });
  }
  return projects;
}

/** A folder under a tested project of the same language is a part of that project. */
async function projectsBelow(root: Folder, top: Project[]): Promise<Project[]> {
  const shallow = root.paths.filter((path) => path.includes('/') && depthOf(path) <= MAX_DEPTH);
  const folders = [...new Set(shallow.filter(isManifest).map(posix.dirname))].filter(
    (path) => !NOT_THE_PROJECT.test(path),
  );
  const projects: Project[] = [];
  for (const path of nearestFirst(folders).slice(0, MAX_FOLDERS)) {
    const folder = root.child(path);
    const above = [...top, ...projects].filter((other) => isTested(other) && isIn(path, other.path));
    const covered = above.map(({ ecosystem }) => ecosystem.language);
    const isPart = above.some((other) => isPartOf(other, path));
    for (const project of await projectsIn(folder, path, covered)) {
      // If its ecosystem cannot tell whether it has tests, a project under a tested one must have a test file.
      const lacksTests = project.lacksTests ?? (above.length > 0 && !folder.hasPath(TEST_FILE));
      projects.push(isPart || lacksTests ? { ...project, gate: [] } : project);
    }
  }
  return projects;
}

function isPartOf(project: Project, path: string): boolean {
  const inside = posix.relative(`/${project.path}`, `/${path}`);
  return AUXILIARY.test(inside) || (project.members ?? []).some((member) => isIn(inside, member));
}

function isIn(path: string, folder: string): boolean {
  return !folder || `${path}/`.startsWith(`${folder}/`);
}

function depthOf(path: string): number {
  return path.split('/').length - 1;
}

function nearestFirst(paths: string[]): string[] {
  return paths.toSorted().toSorted((a, b) => depthOf(a) - depthOf(b));
}

async function dependenciesIn(root: Folder, manifests: string[]): Promise<string[]> {
  const readable = nearestFirst(
    manifests.filter((path) => manifestReader(path) && !NOT_THE_PROJECT.test(posix.dirname(`a/${path}`))),
  );
  const read = readable.slice(0, MAX_MANIFESTS).map(async (path) => manifestReader(path)?.(await root.text(path)));
  // A malformed manifest is skipped, and left for its package manager to report.
  const results = await Promise.allSettled(read);
  return results.flatMap((result) => (result.status === 'fulfilled' && result.value?.dependencies) || []);
}
