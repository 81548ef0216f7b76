// Chromium's own sandbox needs user namespaces, which commands cannot make. Baton's sandbox takes its place.
import { quote } from '../ecosystems/shared/shell.ts';
import { findProgram } from '../host/programs.ts';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** Playwright turns Chromium's sandbox off by itself. */
export const CHROMIUM_VARIABLES = { PUPPETEER_DANGEROUS_NO_SANDBOX: 'true' };

/** Where Google's package keeps the files that its script on PATH starts. */
export const CHROME_DIRECTORY = '/opt/google/chrome';

/** For a directory at the start of PATH. */
export function chromiumScripts(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    PROGRAMS.flatMap((name) => {
      const program = findProgram(name, env);
      return program ? [[name, `exec ${quote(program)} --no-sandbox "$@"`]] : [];
    }),
  );
}

/** What Chromium calls by itself: sign-in, updates, the time, push messages, form hints and its default search engine. */
const SERVICE_HOST =
  /^((accounts|www|mtalk|dl|(android\.)?clients\d*)\.google\.com|(update|clientservices|safebrowsing|content-autofill|[\w-]+-pa)\.googleapis\.com|[\w.-]+\.gvt\d\.com)$/;

/** Whether a request is one that Chromium makes whatever page it shows. It works without them, so no project needs them. */
export function isChromiumService(host: string, userAgent = ''): boolean {
  return userAgent.includes('Chrome/') && SERVICE_HOST.test(host);
}
