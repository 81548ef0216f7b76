// Reads the project's instructions for agents from the default branch. Baton reads them for every CLI alike, so no CLI
// has to load them from a workspace, where a change could have edited them.
import { posix } from 'node:path';
import { listFiles, MODE, readFile } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { formatBytes } from '../util/limits.ts';
import { codeSpan, head, joinLines, oneLine, splitLines } from '../util/text.ts';

const TOP_FILES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md', 'GEMINI.md', '.github/copilot-instructions.md'];
const RULE_FILE =
  /^(\.claude\/rules\/.+\.md|\.cursor\/rules\/.+\.mdc?|\.cursorrules|\.github\/instructions\/.+\.instructions\.md)$/;
const NESTED_FILE = /\/(AGENTS|CLAUDE|GEMINI)\.md$/;
const CONTRIBUTING = /^(\.github\/|docs\/)?contributing(\.(md|rst|txt|adoc))?$/i;
const SKILL_FILE = /^(\.(?:agents|claude|codex|cursor|gemini|github|grok)\/skills\/([^/]+))\/SKILL\.md$/;
const CODE = /^ *(```+|~~~+)[\s\S]*?^ *\1|`[^`\n]+`/gm;
const IMPORT = /(?<=^|[\s(])@([^\s)]+)/g;

/** The limit on the inline text, which every request to the model repeats. Files that do not fit are only listed. */
const TEXT_BYTES = 192 * 1024;
const COPIED = { files: 1000, bytes: 20 * 1024 * 1024 };
const DESCRIPTION_BYTES = 1024;

export interface AgentInstructions {
  text: string;
  /** Copies of the files that the text lists, by their paths in `.pipeline/`. */
  files: Map<string, { content: Buffer; isExecutable: boolean }>;
  warnings: string[];
}

function textOf(content: Buffer): string {
  return joinLines(splitLines(new TextDecoder().decode(content)));
}

/** The files that a text imports with `@path` outside code, as Claude Code and Gemini CLI read it. */
function importsOf(path: string, text: string): string[] {
  const names = [...text.replace(CODE, ' ').matchAll(IMPORT)].map(([, name = '']) => name.replace(/[.,;:!?]+$/, ''));
  return names.filter((name) => !posix.isAbsolute(name)).map((name) => posix.join(posix.dirname(path), name));
}

/**
 * Reads a skill's description without a YAML parser: many have a colon that is invalid YAML, and the CLIs accept it.
 */
function descriptionOf(skill: string): string {
  const header = /^---\n([\s\S]*?)\n---/.exec(skill)?.[1] ?? '';
  const description = /^description: *(?:[>|][+-]?$)?(.*(?:\n +.*)*)/m.exec(header)?.[1] ?? '';
  return head(oneLine(description), DESCRIPTION_BYTES);
}

class InstructionReader {
  readonly instructions: AgentInstructions = { text: '', files: new Map(), warnings: [] };
  readonly #repo: Repository;
  readonly #commit: string;
  readonly #tree: Map<string, { mode: string }>;
  readonly #given = new Set<string>();
  #copiedBytes = 0;

  constructor(repo: Repository, commit: string, tree: Map<string, { mode: string }>) {
    this.#repo = repo;
    this.#commit = commit;
    this.#tree = tree;
  }

  #matching(pattern: RegExp): string[] {
    return [...this.#tree.keys()].filter((path) => pattern.test(path));
  }

  /** Null for a file that is missing or empty, or whose text has been given under another name. */
  async #readOnce(path: string): Promise<Buffer | null> {
    const content = this.#tree.has(path) ? await readFile(this.#repo, this.#commit, path) : null;
    const text = content && !content.includes(0) ? textOf(content) : '';
    if (text === '' || this.#given.has(text)) return null;
    this.#given.add(text);
    return content;
  }

  /** Returns where the agent finds the copy, or null if there is no room for it. */
  #copy(name: string, content: Buffer, isExecutable = false): string | null {
    this.#copiedBytes += content.length;
    if (this.instructions.files.size < COPIED.files && this.#copiedBytes <= COPIED.bytes) {
      this.instructions.files.set(name, { content, isExecutable });
      return codeSpan(`.pipeline/${name}`);
    }
    const limit = `${COPIED.files} files or ${formatBytes(COPIED.bytes)}`;
    this.instructions.warnings = [
      `The project's skills and nested rules are more than ${limit}, so agents get only some.`,
    ];
    return null;
  }

  /**
   * Copies a file and returns a line that points to it. The `.txt` suffix keeps a CLI from loading or hiding the copy.
   */
  #pointer(path: string, content: Buffer): string[] {
    const copy = this.#copy(`rules/${path}.txt`, content);
    return copy ? [`- ${codeSpan(path)}: read ${copy}`] : [];
  }

  /** Includes the repository-wide instruction files and their imports. Returns pointers to those that did not fit. */
  async includeGeneralFiles(): Promise<string[]> {
    const pointers: string[] = [];
    const paths = new Set([...TOP_FILES, ...this.#matching(RULE_FILE)]);
    for (const path of paths) {
      const content = await this.#readOnce(path);
      if (!content) continue;
      const text = textOf(content);
      if (Buffer.byteLength(this.instructions.text) + content.length > TEXT_BYTES)
        pointers.push(...this.#pointer(path, content));
      else this.instructions.text += `# From ${codeSpan(path)}\n\n${text}\n\n`;
      if (RULE_FILE.test(path) || path.endsWith('.md')) for (const each of importsOf(path, text)) paths.add(each);
    }
    return pointers;
  }

  async pointTo(pattern: RegExp): Promise<string[]> {
    const pointers: string[] = [];
    for (const path of this.#matching(pattern).filter((each) => !TOP_FILES.includes(each))) {
      // Skip a duplicate only within one folder, because two folders may need the same instructions.
      const content = await readFile(this.#repo, this.#commit, path);
      const key = `${posix.dirname(path)}\0${content}`;
      if (content && !this.#given.has(key)) pointers.push(...this.#pointer(path, content));
      this.#given.add(key);
    }
    return pointers;
  }

  async copySkills(): Promise<string[]> {
    const pointers = new Map<string, string>();
    for (const path of this.#matching(SKILL_FILE)) {
      const [, folder = '', name = ''] = SKILL_FILE.exec(path) ?? [];
      const skill = pointers.has(name) ? null : await readFile(this.#repo, this.#commit, path);
      const copy = skill && this.#copy(`skills/${name}/SKILL.md`, skill);
      if (!copy) continue;
      pointers.set(name, `- ${copy}: ${descriptionOf(textOf(skill))}`);
      for (const [other, { mode }] of this.#tree) {
        const content =
          other.startsWith(`${folder}/`) && other !== path && (await readFile(this.#repo, this.#commit, other));
        if (content) this.#copy(`skills/${name}${other.slice(folder.length)}`, content, mode === MODE.executable);
      }
    }
    return [...pointers.values()];
  }
}

function section(heading: string, lead: string, items: string[]): string {
  return items.length > 0 ? `# ${heading}\n\n${lead}\n\n${items.join('\n')}\n\n` : '';
}

export async function readAgentInstructions(repo: Repository, commit: string): Promise<AgentInstructions> {
  const reader = new InstructionReader(repo, commit, await listFiles(repo, commit, []));
  const long = await reader.includeGeneralFiles();
  const more = [
    section('More rules', 'These did not fit here. Read them before you begin.', long),
    section(
      'Rules for one folder',
      'Read one before you work on files in its folder.',
      await reader.pointTo(NESTED_FILE),
    ),
    section('For contributors', 'Follow what this says of code, tests and docs.', await reader.pointTo(CONTRIBUTING)),
    section('Skills', 'If a description fits your work, read that file and follow it.', await reader.copySkills()),
  ];
  return { ...reader.instructions, text: [reader.instructions.text, ...more].join('').trim() };
}
