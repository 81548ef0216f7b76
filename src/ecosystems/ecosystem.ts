import type { Environment } from '../host/exec.ts';
import type { Pin } from './pins.ts';
import type { Folder } from './shared/folder.ts';
import type { Runner } from './shared/runner.ts';

/** All that Baton knows of one package manager. File patterns are globs that match at any depth. */
export interface Ecosystem {
  /** The ecosystem's name, which is also that of its program if it has one. */
  name: string;
  /** In one folder, only the first ecosystem of each language that is found counts. */
  language: string;
  detect?(folder: Folder): Promise<Detected | null>;
  /** True if the ecosystem counts only at the root, and only if no other ecosystem runs the tests there. */
  isLastResort?: boolean;

  /** Files whose content decides what is installed, besides the lockfiles. */
  manifests?: string[];
  lockfiles?: string[];
  /** Files that steer the build or the tests. The reviewer is told when one changes. */
  buildFiles?: string[];
  /** Readers of manifests, by path. A reader throws on a malformed file. */
  readers?: [path: RegExp, read: (text: string) => Partial<Manifest>][];

  /** Whether a command only installs what the manifests say. Then its result can be copied to other workspaces. */
  isInstaller?(command: string): boolean;
  /** All the files that an installer reads in this project. Null if it may read others, as an install script can. */
  installerInputs?(command: string, root: Folder): Promise<string[] | null>;
  /** Where the runner's cache would have the packages that the project's lockfile names. */
  cachedDownloads?(root: Folder, runner: Runner): Promise<CachedDownload[]>;
  /** How to compile what a command of the gate compiles, and run no test. Null for any other command. */
  compilation?(command: string): Compilation | null;
  /** The directories of the home that hold only downloads, which no project can use without asking for them. */
  downloadCaches?: string[];
  /** The directories of the project that an installer writes to. */
  dependencyDirectories?: string[];

  /** The runner's variables that select the toolchain and hold no secret. */
  variables?: string[];
  /** Like `variables`, for those that name a directory, which the sandbox then mounts. */
  homes?: string[];
  /** Shell scripts, by name, that stand in for programs which the runner lacks. `version` is the project's pin. */
  fallbacks?(version: string | undefined): Record<string, string>;
  /** Programs that Baton cannot install, and the workflow step that does. */
  toolchain?: Toolchain;

  /** Reads the registry settings of this package manager on the runner. */
  registries?(runner: Runner): Promise<Registries>;
  /** True if `registries` is slow, and so is called only for a project that uses this ecosystem. */
  onDemand?: boolean;
}

export interface CachedDownload {
  file: string;
  /** Where the installer looks for it, from the home. */
  inHome: string;
  /** The hash that the lockfile gives. */
  algorithm: 'sha256' | 'sha512';
  hex: string;
}

export interface Compilation {
  command: string;
  /** The directory of the project that holds the compiler's cache, if that is not in the home. */
  output?: string;
  /** A script that removes from the cache whatever another tree could not safely use. */
  cleanUp?: string;
}

export interface Detected {
  setup: string[];
  /** Empty if there are no tests. */
  gate: string[];
  /** True if the folder has no test for `gate` to find, as in a new project or a helper's folder. */
  lacksTests?: boolean;
  /** The folders of a workspace's packages. */
  members?: string[];
  /** The package manager, if that is not the ecosystem itself. */
  manager?: Ecosystem;
  /** The version of the package manager that the project pins. */
  version?: string;
  /** URL prefixes that `setup` may read. */
  downloads?: string[];
  /** URL prefixes that every command may read. */
  repositories?: string[];
}

/** What a project needs from the sandbox, as its default branch shows. */
export interface Needs {
  ecosystems: string[];
  versions: Record<string, string>;
  toolchains: Pin[];
  downloads: string[];
  repositories: string[];
}

/** What a manifest asks to have installed and run. */
export interface Manifest {
  /** Each dependency's name, with its source if that is not the usual registry. */
  dependencies: string[];
  scripts: Map<string, string>;
  /** Everything else that affects tests or builds, serialised so that it can be compared. */
  settings: string;
}

export interface Toolchain {
  title: string;
  programs: string[];
  /** One step of a workflow, in YAML. */
  step: string;
  /** What the tools print when the project needs another version. */
  wrongVersion?: RegExp;
}

export interface Registries {
  /**
   * Registries whose whole hosts may be read. A host may start with `*.`. A login in a URL stays outside the sandbox.
   */
  urls?: URL[];
  /** Directories that may be read, on a host that anyone can publish to and that is therefore not allowed whole. */
  downloads?: URL[];
  /** Certificates that the tool trusts: paths of PEM files, and PEM text. */
  certificateFiles?: string[];
  certificates?: string;
  configure(place: Place): Settings;
}

/** A sandbox session, as its commands see it. */
export interface Place {
  home: string;
  /** Null without the sandbox. `certificates` are all that commands must trust, in PEM. */
  proxy: { url: URL; direct: string[]; certificates: string[] } | null;
}

export interface Settings {
  /**
   * Files by their path in the home. A file is better than a variable, which would overrule the project's own setting.
   */
  files?: Record<string, string>;
  env?: Environment;
  /** Replacement content for files of the runner's toolchains, by real path. */
  replaced?: Record<string, string | Uint8Array>;
  /** Directories of the workspace for the end of `PATH`. */
  path?: string[];
}
