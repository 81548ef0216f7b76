import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Option } from 'commander';
import { webUrlOf } from '../../git/address.ts';
import { Checkout } from '../../git/checkout.ts';
import { Repository } from '../../git/repository.ts';
import { makeSocketDirectory, removeDirectory, removeUnattended } from '../../host/directories.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';

/** Where pipelines are kept: the current repository, or a remote. */
export interface Source extends AsyncDisposable {
  repo: Repository;
  /** The name to display. It contains no credentials. */
  name: string;
  /** The repository's web page, if the source is a remote that has one. */
  repositoryUrl: string | null;
  /** Null for a remote. */
  checkout: Checkout | null;
  /** A directory that is removed with the source. */
  scratch: string;
}

export interface LocalSource extends Source {
  checkout: Checkout;
}

export interface SourceOptions {
  /** A remote's name or a URL. `true` is `origin`. */
  remote?: string | true | undefined;
}

export function remoteOption(): Option {
  return new Option('--remote [name|url]', "read a remote's pipelines, such as GitHub's (default: origin)");
}

export async function findCheckout(): Promise<Checkout> {
  const checkout = await Checkout.find(process.cwd());
  if (checkout) return checkout;
  throw new BatonError(
    'bad_config',
    'This directory is not in a git repository.',
    'Change to one, or make one with `git init` and commit your files.',
  );
}

async function addressOf(remote: string, checkout: Checkout | null): Promise<string> {
  const configured = await checkout?.remoteUrl(remote);
  const address = configured ?? remote;
  const path = resolve((configured && checkout?.root) || '.', address);
  if (existsSync(path)) return path;
  if (configured || address.includes(':')) return address;
  throw new BatonError(
    'bad_config',
    `There is no remote ${codeSpan(remote)} here.`,
    'Give `--remote` a name from `git remote`, or a URL.',
  );
}

async function withScratch<T>(
  open: (directory: string) => Promise<T>,
): Promise<T & Pick<Source, 'scratch'> & AsyncDisposable> {
  const scratch = await makeSocketDirectory('cli');
  try {
    return {
      ...(await open(join(scratch, 'repository'))),
      scratch,
      [Symbol.asyncDispose]: async () => removeUnattended(scratch),
    };
  } catch (error) {
    await removeDirectory(scratch);
    throw error;
  }
}

async function connect(remote: string, directory: string): Promise<Omit<Source, 'scratch' | symbol>> {
  const checkout = await Checkout.find(process.cwd());
  const address = await addressOf(remote, checkout);
  const repo = await Repository.create(directory, { remote: address, env: process.env });
  await checkout?.shareCredentials(repo);
  const repositoryUrl = webUrlOf(address);
  return { repo, name: repositoryUrl?.replace(/^https?:\/\//, '') ?? address, repositoryUrl, checkout: null };
}

export function openLocal(given?: Checkout): Promise<LocalSource> {
  return withScratch(async (directory) => {
    const checkout = given ?? (await findCheckout());
    const repo = await checkout.asRemote(directory);
    return { repo, name: `${basename(checkout.root)} (local)`, repositoryUrl: null, checkout };
  });
}

export function openSource({ remote }: SourceOptions = {}): Promise<Source> {
  return remote ? withScratch((directory) => connect(remote === true ? 'origin' : remote, directory)) : openLocal();
}
