// Shell text that ecosystems build and recognise.

export function quote(word: string): string {
  return /^\w[\w./-]*$|^\.\/[\w./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function inFolder(folder: string, command: string): string {
  return `(cd ${quote(/^\w/.test(folder) ? folder : `./${folder}`)} && ${command})`;
}

/** The command that {@link inFolder} wrapped, or the command itself. */
export function withoutFolder(command: string): string {
  return /^\(cd (?:[\w./-]+|'[^']*') && (.*)\)$/.exec(command)?.[1] ?? command;
}

/** Matches a command that is followed only by flags. Any other word could be a path that is built from source. */
export function withFlags(command: RegExp): (text: string) => boolean {
  const pattern = new RegExp(
    `^(${command.source})( --(extras?|group|with|filter|python) [^\\s;|&$\`<>\\\\]+| -[^\\s;|&$\`<>\\\\]+)*$`,
  );
  return (text) => pattern.test(text) && !/--(no-editable|install-links)/.test(text);
}

/** A script that installs a package into the home on first use, and then runs its program. */
function installOnce(wanted: string, install: string, program: string): string {
  return `tool="$HOME/.local/share/baton/tools/"${quote(wanted.replace(/[^\w.]+/g, '-'))}
if [ ! -e "$tool/ready" ]; then
  echo Installing ${quote(wanted)} >&2
  (mkdir -p "$tool" && cd "$tool" && ${install} ${quote(wanted)} && touch ready) >&2 </dev/null || exit
fi
exec "$tool/${program}" "$@"`;
}

export function fromNpm(name: string, version: string, program: string): string {
  const install = `npm install --prefix "$tool" --loglevel=error --ignore-scripts=false`;
  return installOnce(`${name}@${version}`, install, `node_modules/.bin/${program}`);
}

/** `version` may be a range, such as `>=1.2`. */
export function fromPython(name: string, version: string): string {
  // The Python that the project pins may be too old for the tool.
  const install = 'PATH="$BATON_RUNNER_PATH" python3 -m venv . && bin/python -m pip install --quiet';
  return installOnce(`${name}${/^\d/.test(version) ? '==' : ''}${version}`, install, `bin/${name}`);
}
