// `baton init --app`: creates the GitHub App, keeps its key out of the clone, and says how to hand the key to GitHub.
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { webUrlOf } from '../../git/address.ts';
import type { Checkout } from '../../git/checkout.ts';
import { exchangeCode, type HostedRepository, ownerKinds, repositoryAt } from '../../github/manifest.ts';
import { isWithin } from '../../sandbox/paths.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan, shellWord } from '../../util/text.ts';
import { stateDirectoryOf } from '../local/keys.ts';
import { mark } from '../terminal/messages.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { confirmInBrowser } from './browser.ts';
import { ID_VARIABLE, KEY_SECRET } from './inputs.ts';

export interface AppPlan {
  repository: HostedRepository;
  keyDirectory: string;
}

/** Checks all that can fail before GitHub hands over the key, which it does only once. `given` is a remote or an address. */
export async function planApp(checkout: Checkout, given: string): Promise<AppPlan> {
  const page = webUrlOf((await checkout.remoteUrl(given)) ?? given);
  const repository = page && repositoryAt(page);
  if (!repository) {
    throw new BatonError(
      'bad_config',
      `${codeSpan(page ?? given)} is neither a remote on GitHub nor the address of a repository there.`,
      'Add the remote, or name the repository, as in `baton init --app https://github.com/OWNER/REPO`.',
    );
  }
  const keyDirectory = join(stateDirectoryOf(process.env), 'apps');
  await mkdir(keyDirectory, { recursive: true, mode: 0o700 });
  if (isWithin(await realpath(keyDirectory), await realpath(checkout.root))) {
    throw new BatonError(
      'bad_config',
      `The App's key would be saved in ${codeSpan(keyDirectory)}, which is inside the repository.`,
      'Set `XDG_STATE_HOME` to a directory outside it.',
    );
  }
  return { repository, keyDirectory };
}

/** Resolves to the steps that are left for the person. */
export async function createApp({ repository, keyDirectory }: AppPlan, terminal: Terminal): Promise<string[]> {
  const { serverUrl, owner, repo } = repository;
  const code = await confirmInBrowser(repository, await ownerKinds(repository, terminal), terminal);
  terminal.secrets.push(code);
  const app = await exchangeCode(repository, code, terminal);
  const keyFile = join(keyDirectory, `${app.slug}-${app.id}.pem`);
  await writeFile(keyFile, app.pem, { mode: 0o600 });
  terminal.print([mark(true), `Created the App ${app.slug}, and saved its private key as ${keyFile}`]);
  terminal.print([
    ['yellow', '! '],
    "With an App, your CI runs an agent's code before anyone has read it. Keep deployment secrets in environments that only the default branch may use.",
  ]);
  const appOwner = app.owner?.login ?? owner;
  const transfer = `The App belongs to \`${appOwner}\`, and can be installed only there. Under Advanced in its settings, transfer it to \`${owner}\`.`;
  const target = `--repo ${new URL(serverUrl).host}/${owner}/${repo}`;
  return [
    ...(appOwner.toLowerCase() === owner.toLowerCase() ? [] : [transfer]),
    `Install the App on ${owner}/${repo} alone: ${app.html_url}/installations/new`,
    `Store its id: \`gh variable set ${ID_VARIABLE} ${target} --body ${app.id}\`.`,
    `Store its key, and delete the file: \`gh secret set ${KEY_SECRET} ${target} < ${shellWord(keyFile)} && rm ${shellWord(keyFile)}\`.`,
  ];
}
