import { z } from 'zod';
import { pick } from '../host/exec.ts';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, urls, withoutLogin } from './shared/runner.ts';
import { quote, withFlags } from './shared/shell.ts';
import { elements, escapeXml, parseXml } from './shared/xml.ts';

const FILES = [
  '*.{sln,slnx,csproj,fsproj,vbproj}',
  'Directory.*.{props,targets}',
  'global.json',
  '[Nn]u[Gg]et.[Cc]onfig',
];
const PROJECT = /\.(cs|fs|vb)proj$/;
const DECLARES_PACKAGES = /\.(cs|fs|vb)proj$|(^|\/)Directory\.\w+\.props$/;
const TEST_FRAMEWORK = /Microsoft\.NET\.Test\.Sdk|MSTest|xunit|nunit|TUnit/i;
const MAX_PROJECTS = 200;

const QUIET = { DOTNET_NOLOGO: '1', DOTNET_CLI_TELEMETRY_OPTOUT: '1', DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false' };

export const dotnet: Ecosystem = {
  name: 'dotnet',
  language: '.NET',
  detect,
  manifests: FILES,
  lockfiles: ['packages.lock.json'],
  buildFiles: FILES,
  readers: [[DECLARES_PACKAGES, readProject]],
  isInstaller: withFlags(/dotnet restore( [\w./-]+\.(slnx?|\w\wproj))?/),
  homes: ['DOTNET_ROOT'],
  toolchain: {
    title: '.NET',
    programs: ['dotnet'],
    step: '- uses: actions/setup-dotnet@v5\n  with: { dotnet-version: 10.x }',
    wrongVersion: /A compatible \.NET SDK was not found|error NETSDK1045.*|You must install or update \.NET/,
  },
  registries,
  onDemand: true,
};

async function detect(folder: Folder): Promise<Detected | null> {
  const solutions = folder.names.filter((name) => /\.slnx?$/.test(name));
  // Of several solutions, the one with the shortest name usually covers the whole project.
  const [target] = (solutions.length > 0 ? solutions : folder.names.filter((name) => PROJECT.test(name))).toSorted(
    (a, b) => a.length - b.length,
  );
  // `dotnet test` passes when it finds no tests, so that is checked here.
  if (!target || !(await hasTests(folder))) return null;
  const path = quote(`./${target}`);
  return { setup: [`dotnet restore ${path}`], gate: [`dotnet test ${path} --no-restore`] };
}

async function hasTests(folder: Folder): Promise<boolean> {
  for (const path of folder.paths.filter((name) => DECLARES_PACKAGES.test(name)).slice(0, MAX_PROJECTS)) {
    // A malformed file counts as having tests, since `dotnet` explains it better than "nothing was detected" would.
    if ((await folder.data(path, namesTestFramework, z.boolean())) ?? true) return true;
  }
  return false;
}

/** Whether a project file names a test framework, as a package or as its SDK. */
function namesTestFramework(text: string): boolean {
  const values = elements(parseXml(text)).flatMap(({ attributes }) => Object.values(attributes));
  return values.some((value) => TEST_FRAMEWORK.test(value));
}

function readProject(text: string): Partial<Manifest> {
  const project = parseXml(text);
  const references = ['PackageReference', 'PackageVersion'].flatMap((name) => elements(project, name));
  return { dependencies: references.flatMap((reference) => reference.attributes.Include || []) };
}

/** .NET follows the proxy variables and `SSL_CERT_FILE` by itself. */
async function registries(runner: Runner): Promise<Registries> {
  const env = { ...QUIET, ...pick(runner.env, ['DOTNET_ROOT', 'LD_LIBRARY_PATH']) };
  const listed = await runner.ask('dotnet', ['nuget', 'list', 'source', '--format', 'short'], env);
  const sources = urls(...(listed.match(/^E\w* .*/gm) ?? []));
  const lines = sources.map(
    (url, index) =>
      `<add key="runner${index}" value="${escapeXml(withoutLogin(url))}" allowInsecureConnections="${url.protocol === 'http:'}" />`,
  );
  return {
    urls: sources,
    configure: () => ({
      files: {
        '.nuget/NuGet/NuGet.Config': `<configuration><packageSources>${lines.join('')}</packageSources></configuration>`,
      },
      // The lists of revoked certificates are on hosts that the proxy does not admit.
      env: { ...QUIET, NUGET_CERT_REVOCATION_MODE: 'offline' },
    }),
  };
}
