import { join } from 'node:path';
import { z } from 'zod';
import { pick } from '../host/exec.ts';
import type { Detected, Ecosystem, Manifest, Place, Registries } from './ecosystem.ts';
import { JVM_TEST_FILE, jdkCertificates } from './java.ts';
import type { Folder } from './shared/folder.ts';
import { inScratch, type Runner, readText, urls, withoutLogin } from './shared/runner.ts';
import { withFlags } from './shared/shell.ts';
import { childText, elements, escapeXml, parseXml } from './shared/xml.ts';

const FLAGS = '--batch-mode --no-transfer-progress';

export const maven: Ecosystem = {
  name: 'mvn',
  language: 'Java',
  detect,
  manifests: ['{pom.xml,mvnw}', '.mvn/**'],
  buildFiles: ['{pom.xml,mvnw}', '.mvn/**'],
  readers: [[/(^|\/)pom\.xml$/, readPom]],
  downloadCaches: ['.m2/repository'],
  isInstaller: withFlags(/(mvn|\.\/mvnw)( -[\w-]+)* (test-compile|dependency:(go-offline|resolve))/),
  toolchain: {
    title: 'Maven',
    programs: ['mvn'],
    step: '- uses: stCarolas/setup-maven@v5\n  with: { maven-version: 3.9.12 }',
    wrongVersion: /Detected Maven Version: .* not in the allowed range.*|requires Maven version \d.*/,
  },
  registries,
  onDemand: true,
};

async function detect(folder: Folder): Promise<Detected | null> {
  if (!folder.has('pom.xml')) return null;
  const wrapper = folder.has('mvnw') ? await folder.text('.mvn/wrapper/maven-wrapper.properties') : '';
  const run = `${wrapper ? './mvnw' : 'mvn'} ${FLAGS}`;
  // A module often needs another one's jar, which `test` does not build.
  const phase = (await folder.data('pom.xml', hasModules, z.boolean())) ? 'package' : 'test';
  return {
    // Compiling fetches what the build needs, and no more. Code that does not compile is for the gate to report.
    setup: [`${run} --quiet --fail-never test-compile`],
    gate: [`${run} ${phase}`],
    lacksTests: !folder.hasPath(JVM_TEST_FILE),
    // The wrapper comes from a Maven repository, which is the only one known if the runner has no `mvn` to ask.
    repositories: urls(...(wrapper.replaceAll('\\', '').match(/^[ \t]*(distribution|wrapper)Url.*/gm) ?? [])).map(
      (url) => withoutLogin(url).replace(/(org\/apache\/maven|io\/takari)\/.*/, ''),
    ),
  };
}

function hasModules(text: string): boolean {
  return elements(parseXml(text), 'modules').some((list) => childText(list, 'module') !== '');
}

function readPom(text: string): Partial<Manifest> {
  const pom = parseXml(text);
  const named = ['dependency', 'plugin'].flatMap((name) => elements(pom, name));
  return {
    dependencies: named.map(
      (item) => `${childText(item, 'groupId') || 'org.apache.maven.plugins'}:${childText(item, 'artifactId')}`,
    ),
  };
}

interface Repository {
  id: string;
  url: URL;
  /** Set if the runner's settings make it a mirror. */
  mirrorOf?: string;
}

/** Maven's default repositories on this runner. Maven Central, or its mirror, is last. */
export async function mavenRepositories(runner: Runner): Promise<Repository[]> {
  const pom =
    '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>';
  const args = ['--batch-mode', '--offline', '--debug', '-Dmaven.repo.local=repository', 'validate'];
  const env = { ...pick(runner.env, ['JAVA_HOME']), MAVEN_OPTS: `-XX:TieredStopAtLevel=1 -Duser.home=${runner.home}` };
  const output = await inScratch({ 'pom.xml': pom }, (cwd) => runner.ask('mvn', args, env, cwd));
  const listed = [
    ...(/Repositories \(dependencies\).*/.exec(output)?.[0] ?? '').matchAll(/([\w.-]+) \((https?:[^\s,]+),/g),
  ];
  // Maven lists nothing if it cannot read its settings, so they are well formed past this line.
  if (listed.length === 0) return [];
  const settings = parseXml(await readText(join(runner.home, '.m2/settings.xml')));
  function setting(kind: 'server' | 'mirror', id: string, name: string): string {
    const expand = (text: string): string =>
      text.replace(/\$\{env\.(\w+)\}/g, (_, variable) => runner.env[variable] ?? '');
    const entry = elements(settings, kind).find((item) => expand(childText(item, 'id')) === id);
    return expand(childText(entry, name));
  }
  return listed.flatMap(([, id = '', address], index) =>
    urls(address).map((url) => {
      url.username ||= encodeURIComponent(setting('server', id, 'username'));
      url.password ||= encodeURIComponent(setting('server', id, 'password'));
      const isMirror = index === listed.length - 1 && id !== 'central';
      return { id, url, mirrorOf: setting('mirror', id, 'mirrorOf') || (isMirror ? 'central' : undefined) };
    }),
  );
}

async function registries(runner: Runner): Promise<Registries> {
  const [repositories, certificates] = await Promise.all([
    runner.once(mavenRepositories),
    runner.once(jdkCertificates),
  ]);
  return {
    urls: repositories.map(({ url }) => url),
    certificates,
    configure: ({ proxy }) => ({ files: { '.m2/settings.xml': settingsXml(repositories, proxy) } }),
  };
}

function settingsXml(repositories: Repository[], proxy: Place['proxy']): string {
  const element = (name: string, fields: Record<string, string>): string =>
    `<${name}>${Object.entries(fields)
      .map(([key, value]) => `<${key}>${escapeXml(value)}</${key}>`)
      .join('')}</${name}>`;
  const proxies = ['http', 'https'].flatMap((protocol) =>
    proxy
      ? element('proxy', {
          id: protocol,
          protocol,
          host: proxy.url.hostname,
          port: proxy.url.port,
          nonProxyHosts: proxy.direct.join('|'),
        })
      : [],
  );
  const mirrors = repositories.flatMap(({ id, url, mirrorOf }) =>
    mirrorOf ? element('mirror', { id, url: withoutLogin(url), mirrorOf }) : [],
  );
  const others = (name: string): string =>
    repositories
      .flatMap(({ id, url, mirrorOf }) => (mirrorOf ? [] : element(name, { id, url: withoutLogin(url) })))
      .join('');
  return `<settings>
  <proxies>${proxies.join('')}</proxies>
  <mirrors>${mirrors.join('')}</mirrors>
  <profiles><profile>
    <id>runner</id>
    <repositories>${others('repository')}</repositories>
    <pluginRepositories>${others('pluginRepository')}</pluginRepositories>
  </profile></profiles>
  <activeProfiles><activeProfile>runner</activeProfile></activeProfiles>
</settings>`;
}
