import { pick } from '../host/exec.ts';
import { githubReleases } from './downloads.ts';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import { JVM_TEST_FILE, jdkCertificates, proxyProperties } from './java.ts';
import { mavenRepositories } from './maven.ts';
import type { Folder } from './shared/folder.ts';
import { inScratch, type Runner, urls, withoutLogin } from './shared/runner.ts';
import { withFlags } from './shared/shell.ts';

const FILES = ['*.gradle', '*.gradle.kts', '{gradlew,gradle.properties}', 'gradle/{wrapper/*,*.toml}'];

export const gradle: Ecosystem = {
  name: 'gradle',
  language: 'Java',
  detect,
  manifests: FILES,
  lockfiles: ['gradle.lockfile'],
  buildFiles: FILES,
  readers: [[/\.gradle(\.kts)?$|\.versions\.toml$/, readScript]],
  isInstaller: withFlags(/(gradle|\.\/gradlew)( -[\w-]+)* help/),
  toolchain: {
    title: 'Gradle',
    programs: ['gradle'],
    step: '- uses: gradle/actions/setup-gradle@v5\n  with: { gradle-version: current }',
    wrongVersion: /Minimum supported Gradle version is .*/,
  },
  registries,
  onDemand: true,
};

async function detect(folder: Folder): Promise<Detected | null> {
  if (!folder.names.some((name) => /^(build|settings)\.gradle(\.kts)?$/.test(name))) return null;
  const wrapper = folder.has('gradlew') ? await folder.text('gradle/wrapper/gradle-wrapper.properties') : '';
  const distribution = urls(/^[ \t]*distributionUrl.*/m.exec(wrapper.replaceAll('\\', ''))?.[0]);
  const run = `${wrapper ? './gradlew' : 'gradle'} --no-daemon`;
  return {
    // This fetches Gradle and the plugins, and compiles none of the project.
    setup: [`${run} --quiet help`],
    gate: [`${run} test`],
    lacksTests: !folder.hasPath(JVM_TEST_FILE),
    downloads: distribution.flatMap((url) => [withoutLogin(url), ...githubReleases('gradle/gradle-distributions')]),
  };
}

/** A build script is a program, so this finds only the coordinates that are written out. */
function readScript(text: string): Partial<Manifest> {
  return { dependencies: [...text.matchAll(/["'](\w[\w.-]*:[a-z][\w.-]*)[:"']/gi)].map(([, name = '']) => name) };
}

/**
 * The URL of Gradle's `mavenCentral()`. Maven is asked first, because it knows the runner's mirror and starts faster.
 */
async function central(runner: Runner): Promise<URL[]> {
  const known = (await runner.once(mavenRepositories)).at(-1);
  if (known) return [known.url];
  const args = ['--no-daemon', '--offline', '--quiet', '--gradle-user-home=home', 'help'];
  const script = { 'settings.gradle': 'println "central " + ArtifactRepositoryContainer.MAVEN_CENTRAL_URL' };
  const output = await inScratch(script, (cwd) => runner.ask('gradle', args, pick(runner.env, ['JAVA_HOME']), cwd));
  return urls(/^central .*/m.exec(output)?.[0]);
}

function mirrorScript(mirror: URL): string {
  return `def redirect = { repositories ->
  repositories.withType(MavenArtifactRepository).configureEach { repository ->
    if (repository.url.toString() == ArtifactRepositoryContainer.MAVEN_CENTRAL_URL) {
      repository.url = '${withoutLogin(mirror).replace(/\/?$/, '/')}'
      repository.allowInsecureProtocol = ${mirror.protocol === 'http:'}
    }
  }
}
beforeSettings { settings ->
  redirect(settings.pluginManagement.repositories)
  if (settings.hasProperty('dependencyResolutionManagement')) redirect(settings.dependencyResolutionManagement.repositories)
}
allprojects { redirect(buildscript.repositories); redirect(repositories) }`;
}

async function registries(runner: Runner): Promise<Registries> {
  const [repositories, certificates] = await Promise.all([central(runner), runner.once(jdkCertificates)]);
  const mirror = (await runner.once(mavenRepositories)).at(-1);
  return {
    // Gradle's plugin portal redirects to other hosts of its own, which Gradle cannot be asked for.
    urls: [...repositories, new URL('https://*.gradle.org')],
    certificates,
    configure: ({ proxy }) => ({
      files: {
        '.gradle/gradle.properties': (proxy ? proxyProperties(proxy) : [])
          .map((line) => `systemProp.${line}`)
          .join('\n'),
        ...(mirror?.mirrorOf && { '.gradle/init.d/mirror.gradle': mirrorScript(mirror.url) }),
      },
    }),
  };
}
