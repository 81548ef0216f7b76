import { join } from 'node:path';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, readText, urls, withoutLogin } from './shared/runner.ts';
import { withFlags } from './shared/shell.ts';

export const bundler: Ecosystem = {
  name: 'bundle',
  language: 'Ruby',
  detect,
  manifests: ['{Gemfile,*.gemspec,.ruby-version}', '.bundle/config'],
  lockfiles: ['Gemfile.lock'],
  buildFiles: ['{Gemfile,Rakefile,*.gemspec,.rspec}', '.bundle/config'],
  readers: [[/(^|\/)Gemfile$|\.gemspec$/, readGems]],
  isInstaller: withFlags(/bundle install/),
  variables: ['RBENV_VERSION'],
  toolchain: {
    title: 'Ruby',
    programs: ['ruby', 'bundle', 'gem', 'rake'],
    step: "- uses: ruby/setup-ruby@v1\n  with: { ruby-version: '3.4' }",
    wrongVersion: /Your Ruby version is .*|requires ruby version .*/i,
  },
  registries,
  onDemand: true,
};

/** A Gemfile with no tests beside it usually serves a website or a release tool, and is left alone. */
async function detect(folder: Folder): Promise<Detected | null> {
  if (!folder.has('Gemfile')) return null;
  const gate = [
    ...(folder.has('.rspec') || folder.hasPath(/^spec\/.*_spec\.rb$/) ? ['bundle exec rspec'] : []),
    ...(folder.has('Rakefile') && folder.hasPath(/^test\/.*\.rb$/) ? ['bundle exec rake test'] : []),
  ];
  return gate.length > 0 ? { setup: ['bundle install'], gate } : null;
}

function readGems(text: string): Partial<Manifest> {
  const calls = text.matchAll(/^[ \t]*(?:gem|\w+\.add_\w*dependency)[ \t(]+["']([\w.-]+)/gm);
  return { dependencies: [...calls].map(([, name = '']) => name) };
}

async function registries(runner: Runner): Promise<Registries> {
  const sources = urls(await runner.ask('gem', ['sources']));
  const file = await readText(runner.env.BUNDLE_USER_CONFIG || join(runner.home, '.bundle/config'));
  const settings = [
    ...[...file.matchAll(/^(BUNDLE_\S+): (.*)/gm)].map(([, name = '', value]) => [name, value] as const),
    ...Object.entries(runner.env),
  ];
  const mirrors = settings
    .filter(([name]) => name.startsWith('BUNDLE_MIRROR__'))
    .flatMap(([name, value]) => urls(value).map((url) => [name, url] as const));
  const lines = [...new Map(mirrors)].map(([name, url]) => `${name}: "${withoutLogin(url)}"`);
  // Bundler reads the public source's index from this subdomain.
  const indexes = sources.filter((url) => /[a-z]\.[a-z]/.test(url.hostname)).map((url) => `https://index.${url.host}`);
  return {
    urls: [...sources, ...urls(...indexes), ...mirrors.map(([, url]) => url)],
    configure: ({ home }) => ({
      // Gems are installed in the home, because the runner's gem directory is read-only.
      files: {
        '.bundle/config': ['---', `BUNDLE_PATH: ${JSON.stringify(join(home, '.bundle/gems'))}`, ...lines].join('\n'),
      },
    }),
  };
}
