// Packages that download a program from outside any registry. `setup` may read these URLs, but not their whole hosts.

export function githubReleases(repository: string): string[] {
  return [`https://github.com/${repository}/releases/download/`, 'https://release-assets.githubusercontent.com/'];
}

const CHROME_FOR_TESTING = 'https://storage.googleapis.com/chrome-for-testing-public/';

const DOWNLOADS: [dependency: RegExp, addresses: string[]][] = [
  [
    /^(@playwright\/.*|(pytest-)?playwright(-\w+)?|com\.microsoft\.playwright:.*|Microsoft\.Playwright.*)$/,
    [
      'https://cdn.playwright.dev/',
      'https://playwright.download.prss.microsoft.com/',
      'https://playwright.azureedge.net/',
      CHROME_FOR_TESTING,
    ],
  ],
  [/^cypress$/, ['https://download.cypress.io/', 'https://cdn.cypress.io/']],
  [/^puppeteer$/, [CHROME_FOR_TESTING]],
];

/** The makers of Gradle, Maven and uv, and the GitHub releases that their downloads lead to. */
const TOOL_DOMAIN = /\.(gradle\.org|apache\.org|maven\.org|astral\.sh)$/;
const TOOL_RELEASES = ['gradle/gradle-distributions', 'astral-sh/python-build-standalone'].flatMap(githubReleases);

/** True only for a known tool's download. The project's authors could have chosen any other URL to collect data. */
export function isToolDownload(address: string): boolean {
  const known = [...TOOL_RELEASES, ...DOWNLOADS.flatMap(([, addresses]) => addresses)];
  return known.includes(address) || TOOL_DOMAIN.test(new URL(address).host);
}

export function downloadsFor(dependencies: readonly string[]): string[] {
  return DOWNLOADS.flatMap(([pattern, addresses]) =>
    dependencies.some((name) => pattern.test(name)) ? addresses : [],
  );
}
