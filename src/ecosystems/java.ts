// The JVM reads neither the proxy variables nor `SSL_CERT_FILE`. `JAVA_TOOL_OPTIONS` would work, but makes every JVM
// print a line that breaks some tests. So the sandbox replaces each JDK's default settings instead.
import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findProgram } from '../host/exec.ts';
import type { Ecosystem, Place, Registries } from './ecosystem.ts';
import { otherVersions } from './installed.ts';
import { type Runner, readText } from './shared/runner.ts';
import { toolchainOf } from './toolchains.ts';

export const JVM_TEST_FILE = /(test|[/.]spec).*\.(java|kt|groovy|scala|clj)$/i;

export const java: Ecosystem = {
  name: 'java',
  language: 'Java',
  homes: ['JAVA_HOME'],
  toolchain: {
    title: 'Java',
    programs: ['java', 'javac'],
    step: '- uses: actions/setup-java@v5\n  with: { distribution: temurin, java-version: 21 }',
    wrongVersion:
      /release version \d+ not supported|invalid (target|source) release: \d+|Detected JDK .* not in the allowed range.*|Cannot find a Java installation.*|Gradle requires JVM \d+.*|JAVA_HOME (environment variable )?is not (set|defined correctly)/,
  },
  registries,
};

async function registries(runner: Runner): Promise<Registries> {
  const jdks = await findJdks(runner);
  const inEach = (names: string[]): Promise<string[]> =>
    realPaths(jdks.flatMap((jdk) => names.map((name) => join(jdk, name))));
  const stores = await inEach(['lib/security/cacerts', 'jre/lib/security/cacerts']);
  const files = await inEach(['conf/net.properties', 'lib/net.properties', 'jre/lib/net.properties']);
  const defaults = await Promise.all(files.map(readText));
  return {
    configure({ proxy }) {
      if (!proxy || jdks.length === 0) return {};
      const store = trustStore(proxy.certificates);
      const lines = proxyProperties(proxy).join('\n');
      return {
        replaced: Object.fromEntries([
          ...stores.map((path) => [path, store]),
          ...files.map((path, index) => [path, `${defaults[index]}\n${lines}\n`]),
        ]),
      };
    },
  };
}

async function findJdks(runner: Runner): Promise<string[]> {
  const { env } = runner;
  const programs = await realPaths([findProgram('java', env) ?? '']);
  const toolchain = toolchainOf('java');
  const installed = toolchain ? otherVersions(toolchain, runner) : [];
  return realPaths([
    env.JAVA_HOME ?? '',
    ...programs.map((program) => dirname(dirname(program))),
    ...installed.map(({ home }) => home),
  ]);
}

async function realPaths(paths: string[]): Promise<string[]> {
  const found = await Promise.all(paths.map((path) => realpath(path).catch(() => [])));
  return [...new Set(found.flat())];
}

export function proxyProperties({ url, direct }: NonNullable<Place['proxy']>): string[] {
  return [
    ...['http', 'https'].flatMap((scheme) => [
      `${scheme}.proxyHost=${url.hostname}`,
      `${scheme}.proxyPort=${url.port}`,
    ]),
    `http.nonProxyHosts=${[...direct, '127.*'].join('|')}`,
  ];
}

/** The certificates that the runner's JDK trusts, in PEM. A company's authority is often imported only there. */
export function jdkCertificates(runner: Runner): Promise<string> {
  const keytool = runner.env.JAVA_HOME ? join(runner.env.JAVA_HOME, 'bin/keytool') : 'keytool';
  return runner.ask(keytool, ['-list', '-rfc', '-cacerts', '-storepass', 'changeit']);
}

/** A key store in the JKS format, which every JDK reads. `keytool` would need one start of the JVM for each entry. */
function trustStore(certificates: string[]): Buffer {
  const number = (value: number, bytes: number): Buffer =>
    Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
  const text = (value: string): Buffer[] => [number(value.length, 2), Buffer.from(value)];
  const entries = certificates.flatMap((pem, index) => {
    const der = Buffer.from(pem.replace(/-----[^-]+-----/g, ''), 'base64');
    // The tag of a trusted certificate, its alias, its date, its type and its bytes.
    return [number(2, 4), ...text(`c${index}`), number(0, 8), ...text('X.509'), number(der.length, 4), der];
  });
  const body = Buffer.concat([number(0xfeedfeed, 4), number(2, 4), number(certificates.length, 4), ...entries]);
  const password = Buffer.from('changeit', 'utf16le').swap16();
  return Buffer.concat([body, createHash('sha1').update(password).update('Mighty Aphrodite').update(body).digest()]);
}
