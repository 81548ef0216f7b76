// Reads the versions of dependencies from manifests and lockfiles, and says how to download one of them.

export interface Registry {
  name: string;
  /** A command that unpacks one version into the current directory, which is empty. It runs none of the package's code. */
  download(name: string, version: string): string;
}

/** `entry` has the groups `name` and `version`. Anyone can write these files, so every repetition is bounded. */
interface VersionFile {
  path: RegExp;
  registry: Registry;
  entry: RegExp;
}

const NPM: Registry = {
  name: 'npm',
  download: (name, version) => `npm pack --ignore-scripts ${name}@${version} && tar xzf *.tgz`,
};
const PYPI: Registry = {
  name: 'PyPI',
  download: (name, version) => `python3 -m pip install --no-deps --only-binary :all: --target . ${name}==${version}`,
};
const CRATES: Registry = {
  name: 'Cargo',
  download: (name, version) => `cargo init --name scratch --vcs none && cargo add ${name}@=${version} && cargo vendor`,
};
const GO: Registry = {
  name: 'Go',
  download: (name, version) =>
    `cp -r "$(go mod download -json ${name}@${version} | awk -F'"' '$2 == "Dir" { print $4 }')" module`,
};
const GEMS: Registry = {
  name: 'RubyGems',
  download: (name, version) => `gem fetch ${name} -v ${version} && gem unpack *.gem && mv */ gem`,
};
const MAVEN: Registry = {
  name: 'Maven',
  download: (name, version) =>
    `mvn -q dependency:copy -Dartifact=${name}:${version}:jar:sources -DoutputDirectory=. && jar xf *.jar`,
};
const NUGET: Registry = {
  name: 'NuGet',
  download: (name, version) =>
    `dotnet new classlib --no-restore && dotnet add package ${name} -v ${version} --package-directory packages && mv packages/${name.toLowerCase()}/* package`,
};

const NAME = String.raw`(?<name>@?\w[\w./~-]{0,200})`;
const VERSION = String.raw`(?<version>v?\d[\w.+-]{0,80})`;
const SPACE = String.raw`\s{0,200}`;
const TOML_PACKAGE = `^name = "${NAME}"${SPACE}version = "${VERSION}"`;

function file(path: string, registry: Registry, entry: string): VersionFile {
  return { path: new RegExp(`(^|/)(${path})$`), registry, entry: new RegExp(entry, 'gm') };
}

const FILES: readonly VersionFile[] = [
  file(
    'package.json',
    NPM,
    String.raw`"(?!(?:version|node|npm|pnpm|yarn)")${NAME}": ?"[\^~=]?(?=\d{1,9}\.)${VERSION}"`,
  ),
  file(
    'package-lock.json|npm-shrinkwrap.json',
    NPM,
    String.raw`node_modules/(?![^"]{0,200}node_modules/)${NAME}": \{${SPACE}"version": "${VERSION}"`,
  ),
  file('yarn.lock', NPM, `^"?${NAME}@.{0,2000}:${SPACE}version:? "?${VERSION}`),
  file('pnpm-lock.yaml', NPM, `^  '?/?${NAME}@${VERSION}`),
  file('bun.lock', NPM, String.raw`\["${NAME}@${VERSION}"`),
  file('(uv|poetry|pdm).lock', PYPI, TOML_PACKAGE),
  file(
    String.raw`(requirements|constraints)[\w./-]{0,80}\.(txt|in)|pyproject.toml|setup.(cfg|py)`,
    PYPI,
    String.raw`(?<=^|["'\s])(?!python_)${NAME}(?:\[[\w, -]{1,200}\])? ?[=~>]= ?${VERSION}`,
  ),
  file('go.mod', GO, `^(?:require)?[ \\t]{1,20}${NAME} (?=v)${VERSION}`),
  file('Cargo.lock', CRATES, TOML_PACKAGE),
  file(
    'Cargo.toml',
    CRATES,
    String.raw`^(?!(?:version|edition|rust-version|resolver) )${NAME} = (?:\{.{0,200}?version = )?"[\^~=]?${VERSION}"`,
  ),
  file('Gemfile.lock', GEMS, String.raw`^ {4}${NAME} \(${VERSION}\)`),
  file(
    'pom.xml',
    MAVEN,
    `<groupId>(?<group>[\\w.-]{1,200})</groupId>${SPACE}<artifactId>${NAME}</artifactId>${SPACE}<version>${VERSION}<`,
  ),
  file(
    String.raw`[^/]+\.(gradle|gradle\.kts|versions\.toml)|gradle.lockfile`,
    MAVEN,
    String.raw`(?<=^|["'])(?<group>\w[\w.-]{0,200}):${NAME}(?::|", version = ")${VERSION}`,
  ),
  file(
    String.raw`[^/]+\.([cf]sproj|vbproj|props)`,
    NUGET,
    `<Package(?:Reference|Version) Include="${NAME}"${SPACE}Version="${VERSION}"`,
  ),
];

export function registryOf(path: string): Registry | undefined {
  return FILES.find((each) => each.path.test(path))?.registry;
}

/** Puts in the versions that a POM's properties or a Gradle catalog's `[versions]` hold. */
function withoutVariables(text: string): string {
  const definitions = text.matchAll(/(?:^ {0,8}|<)([\w.-]{1,100})(?: = "|>)(\d[\w.+-]{0,80})["<]/gm);
  const values = new Map([...definitions].map(([, name, value]) => [name, value]));
  return text
    .replace(/\$\{([\w.-]{1,100})\}/g, (whole, name: string) => values.get(name) ?? whole)
    .replace(/version\.ref = "([\w.-]{1,100})"/g, (_, name: string) => `version = "${values.get(name)}"`);
}

/** The versions of each package that the file names. A lockfile can have several. */
export function versionsIn(path: string, text: string): Map<string, Set<string>> {
  const versions = new Map<string, Set<string>>();
  const found = FILES.find((each) => each.path.test(path));
  if (!found) return versions;
  for (const { groups = {} } of (found.registry === MAVEN ? withoutVariables(text) : text).matchAll(found.entry)) {
    const name = [groups.group, groups.name].filter(Boolean).join(':');
    versions.set(name, (versions.get(name) ?? new Set<string>()).add(groups.version ?? ''));
  }
  return versions;
}
