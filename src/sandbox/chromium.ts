// Chromium's own sandbox needs user namespaces, which commands cannot create, so Baton's sandbox replaces it.
import { quote } from '../ecosystems/shared/shell.ts';
import { findProgram } from '../host/exec.ts';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** Playwright turns Chromium's sandbox off by itself. */
export const CHROMIUM_VARIABLES = { PUPPETEER_DANGEROUS_NO_SANDBOX: 'true' };

/** The directory of Google's package, which holds the program that its script on PATH starts. */
export const CHROME_DIRECTORY = '/opt/google/chrome';

/** Wrapper scripts that turn Chromium's sandbox off, for a directory at the start of PATH. */
export function chromiumScripts(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    PROGRAMS.flatMap((name) => {
      const program = findProgram(name, env);
      return program ? [[name, `exec ${quote(program)} --no-sandbox "$@"`]] : [];
    }),
  );
}

/** The hosts that Chromium calls by itself: for sign-in, updates, the time, push messages, autofill and search. */
const SERVICE_HOST =
  /^((accounts|www|mtalk|dl|(android\.)?clients\d*)\.google\.com|(update|clientservices|safebrowsing|content-autofill|[\w-]+-pa)\.googleapis\.com|[\w.-]+\.gvt\d\.com)$/;

/** Whether a request is one that Chromium makes whatever page it shows. It works without them, so no project needs them. */
export function isChromiumService(host: string, userAgent = ''): boolean {
  return userAgent.includes('Chrome/') && SERVICE_HOST.test(host);
}
