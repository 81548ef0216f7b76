import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { exec, pick } from '../../host/exec.ts';
import { BatonError, messageOf } from '../../util/failure.ts';
import { perForge, wording } from '../../util/wording.ts';

/** Each of these variables names a file that replaces a tool's trusted certificates. */
export const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'PIP_CERT',
  'GIT_SSL_CAINFO',
  'CARGO_HTTP_CAINFO',
];

const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

/** Every certificate that the runner trusts, and nothing else: a PEM file may also hold a private key. */
export async function trustedCertificates(
  env: NodeJS.ProcessEnv,
  more: readonly string[],
  pem = '',
): Promise<string[]> {
  const directory = env.SSL_CERT_DIR ?? '';
  const listed = directory === '/etc/ssl/certs' ? [] : await readdir(directory).catch(() => []);
  const named = ['NODE_EXTRA_CA_CERTS', ...BUNDLE_VARIABLES].flatMap((name) => env[name] || []);
  const files = new Set([...SYSTEM_BUNDLES, ...named, ...more, ...listed.map((name) => join(directory, name))]);
  const texts = await Promise.all([...files].map((file) => readFile(file, 'utf8').catch(() => '')));
  const found = [...texts, pem].join('\n').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return [...new Map([...rootCertificates, ...found].map((pem) => [identity(pem), pem])).values()];
}

/** Node parses extra certificates each time it starts, so it is given only those that it lacks. */
export function unknownToNode(certificates: readonly string[]): string[] {
  const known = new Set(rootCertificates.map(identity));
  return certificates.filter((pem) => !known.has(identity(pem)));
}

function identity(pem: string): string {
  return pem.replace(/\s/g, '');
}

export interface KeyAndCertificate {
  authority: string;
  cert: string;
  key: string;
}

/** A certificate for `hosts`, from a new authority whose key is gone when this returns. */
export async function issueCertificate(hosts: readonly string[], env: NodeJS.ProcessEnv): Promise<KeyAndCertificate> {
  const cwd = await mkdtemp(join(tmpdir(), 'baton-certificate-'));
  const openssl = (args: string): Promise<unknown> =>
    exec('openssl', args.split(' '), { cwd, env: pick(env, ['PATH']) });
  const read = (name: string): Promise<string> => readFile(join(cwd, name), 'utf8');
  const request = 'req -config config -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1';
  try {
    await writeFile(join(cwd, 'config'), opensslConfig(hosts));
    await openssl(`${request} -x509 -days 7 -extensions authority -subj /CN=Baton -keyout ca.key -out ca`);
    await openssl(`${request} -subj /CN=Registry -keyout key -out csr`);
    await openssl(
      'x509 -req -in csr -CA ca -CAkey ca.key -set_serial 2 -days 7 -extfile config -extensions server -out cert',
    );
    return { authority: await read('ca'), cert: await read('cert'), key: await read('key') };
  } catch (error) {
    throw new BatonError(
      'sandbox_unavailable',
      `Baton could not make the certificate with which it keeps package registries read-only: ${messageOf(error)}`,
      wording`Install \`openssl\`${perForge(' on the runner', '')}.`,
    );
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

function opensslConfig(hosts: readonly string[]): string {
  return `[req]
distinguished_name = req
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
subjectAltName = ${hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`).join()}
`;
}
