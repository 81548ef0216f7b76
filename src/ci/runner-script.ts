// The bash that runs a step of CI as GitHub's runner would. The gate and the agents' `check.sh` share it.

import { shellWord } from '../util/text.ts';
import { type CiJob, type CiStep, commandLabel } from './plan.ts';
import { IN_BACKGROUND } from './shell.ts';

/** What a job keeps between its steps lies in the home, since each step of the gate is a command of its own. */
const FUNCTIONS = String.raw`
export GITHUB_WORKSPACE="$PWD" CI=true GITHUB_ACTIONS=true GITHUB_EVENT_NAME=pull_request RUNNER_OS=Linux RUNNER_ARCH=X64
export NPM_CONFIG_PREFIX="$HOME/.local"
export GITHUB_SHA=$(git rev-parse HEAD) GITHUB_BASE_REF=$(git symbolic-ref -q refs/remotes/origin/HEAD | cut -d/ -f4-)
servers=

use_job() {
  job="$HOME/.baton-ci/$1"
  export RUNNER_TEMP="$job/temp" RUNNER_WORKSPACE="$job/work" GITHUB_ENV="$job/env" GITHUB_PATH="$job/path"
  export GITHUB_STEP_SUMMARY="$job/summary"
  # These two would keep a copy of the project that an earlier run had installed.
  export PIPX_HOME="$job/pipx" PIPX_BIN_DIR="$job/bin" UV_TOOL_DIR="$job/uv-tools" UV_TOOL_BIN_DIR="$job/bin"
}

# The system's Python cannot be written to, so a job that uses Python gets a virtual environment.
begin_job() {
  rm -rf "$job"; mkdir -p "$RUNNER_TEMP" "$RUNNER_WORKSPACE" "$HOME/.local/bin" "$HOME/.local/lib"
  touch "$GITHUB_ENV" "$GITHUB_PATH"
  if [ "$1" = project ] && [ -x .venv/bin/pip ]; then echo "$PWD/.venv/bin" > "$GITHUB_PATH"
  elif [ -n "$1" ]; then make_venv && echo "$job/venv/bin" > "$GITHUB_PATH"; fi
}

# Making one takes seconds, so an unused copy is kept for each Python.
make_venv() {
  local unused="$job-venv-$(python3 -c 'import sys; print(sys.executable, sys.version)' | cksum | cut -d' ' -f1)"
  if [ -d "$unused" ]; then cp -a "$unused" "$job/venv"; else python3 -m venv "$job/venv" && cp -a "$job/venv" "$unused"; fi
}

# Calls $2 with the name and the value of each NAME=VALUE or NAME<<END in the file $1.
each_value() {
  local line name value more
  [ -f "$1" ] || return 0
  while IFS= read -r line || [ -n "$line" ]; do
    if [[ $line =~ ^([^=\<]+)\<\<(.+)$ ]]; then
      name=@{BASH_REMATCH[1]} value= line=@{BASH_REMATCH[2]}
      while IFS= read -r more && [ "$more" != "$line" ]; do value+=$more$'\n'; done
      "$2" "$name" "@{value%$'\n'}"
    elif [[ $line == *=* ]]; then "$2" "@{line%%=*}" "@{line#*=}"; fi
  done < "$1"
}
export_value() { export "$1=$2" 2>/dev/null; }
pick_output() { if [ "$1" = "$output" ]; then found=$2; fi; }

# Sets $filled to $1 with the values that only exist while the job runs.
fill() {
  local rest=$1 whole name output found pattern='\$\{\{ (env|steps)\.([^ .]+)(\.outputs\.([^ ]+))? \}\}'
  filled=
  while [[ $rest =~ $pattern ]]; do
    whole=@{BASH_REMATCH[0]} name=@{BASH_REMATCH[2]} output=@{BASH_REMATCH[4]} found=
    if [ -n "$output" ]; then each_value "$job/output-$name" pick_output; else found=$(printenv "$name"); fi
    filled+=@{rest%%"$whole"*}$found rest=@{rest#*"$whole"}
  done
  filled+=$rest
}

# step ID DIRECTORY SHELL SCRIPT [NAME=VALUE...]
step() (
  export GITHUB_OUTPUT="$job/output-$1"
  PATH="$job/bin:$HOME/.local/bin:$HOME/go/bin:$HOME/.cargo/bin:$PATH"
  each_value "$GITHUB_ENV" export_value
  for pair in "@{@:5}"; do fill "@{pair#*=}"; export_value "@{pair%%=*}" "$filled"; done
  each_value "$GITHUB_ENV" export_value
  # Baton selects the job's Python through PATH, which these would make uv pass over.
  unset UV_PYTHON_PREFERENCE UV_MANAGED_PYTHON
  while IFS= read -r entry; do PATH="$entry:$PATH"; done < "$GITHUB_PATH"
  script=$(mktemp "$job/step-XXXXXX") && fill "$4" && printf '%s\n' "$filled" > "$script" || exit
  fill "$2" && cd "$filled" && eval "@{3//\{0\}/\"\$script\"}" </dev/null
)

# A step that leaves a server running, until stop_servers.
server() { set -m; step "$@" & servers+=" -$!"; set +m; wait $!; local code=$?; sleep 1; return $code; }
stop_servers() { [ -z "$servers" ] || kill -- $servers 2>/dev/null; servers=; }
trap stop_servers EXIT
`.replaceAll('@{', '${');

export function startsServer({ kind, run }: Pick<CiStep, 'kind' | 'run'>): boolean {
  return kind === 'setup' && IN_BACKGROUND.test(run);
}

function usesPython({ steps, toolchains }: CiJob): boolean {
  const mentions = ({ run, commands }: CiStep): boolean => /\b(pip3?|python)\b/.test([run, ...commands].join('\n'));
  return toolchains.some(({ program }) => program === 'python3') || steps.some(mentions);
}

function callOf(step: CiStep): string {
  const variables = Object.entries(step.env).map(([name, value]) => `${name}=${value}`);
  const words = [step.id ?? '', step.directory, step.shell ?? 'bash -e {0}', step.run, ...variables];
  return `${startsServer(step) ? 'server' : 'step'} ${words.map(shellWord).join(' ')}`;
}

function inBash(lines: string[]): string[] {
  return ['bash', '--norc', '-c', [FUNCTIONS, 'use_job gate', ...lines].join('\n')];
}

/** The command that gives jobs with one set-up a fresh start. */
export function beginCommand(jobs: readonly CiJob[]): string[] {
  return inBash([`begin_job ${jobs.some(usesPython) ? 'own' : "''"}`]);
}

/**
 * The command for a step. No process outlives a command in the sandbox, so the servers that the `earlier` steps of its
 * job started are started again, and the steps that waited for them wait again.
 */
export function stepCommand(step: CiStep, earlier: readonly CiStep[]): string[] {
  const first = earlier.findIndex(startsServer);
  const waits = ({ kind, run }: CiStep): boolean => kind === 'setup' && /\b(sleep|wait-on|wait-for\S*|curl) /.test(run);
  const again = first < 0 ? [] : earlier.slice(first).filter((other) => startsServer(other) || waits(other));
  return inBash([...again.map((other) => `${callOf(other)} >/dev/null 2>&1`), callOf(step)]);
}

/** The command that installs what a job needs into an agent's workspace. */
export function installCommand(job: CiJob, steps: readonly CiStep[]): string[] {
  return inBash([`begin_job ${usesPython(job) ? 'project' : "''"}`, ...steps.map(callOf)]);
}

/**
 * A script with which an agent runs the checks in its own workspace. `noise` are tracked files that its steps change
 * on the base too. They are put back after each job, so that those edits do not become a part of the agent's work.
 */
export function checkScript(jobs: readonly CiJob[], noise: readonly string[]): string {
  const kept = noise.map((path) => shellWord(`./${path}`)).join(' ');
  const sections = jobs.map((job) => {
    const calls = job.steps.map((step) => {
      const label = shellWord(`${job.name}: ${commandLabel(step.run)}`);
      return step.kind === 'setup' || step.optional ? `  ${callOf(step)}` : `  check ${label} ${callOf(step)}`;
    });
    const labels = job.steps
      .filter(({ kind }) => kind !== 'setup')
      .map(({ run }) => `${job.name}: ${commandLabel(run)}`);
    return [
      `if is_wanted ${shellWord(labels.join('\n'))}; then`,
      `  begin_job ${usesPython(job) ? 'project' : "''"}${kept && `; tar -cf "$job/kept.tar" ${kept}`}`,
      ...calls,
      `  stop_servers${kept && '; tar -xf "$job/kept.tar"'}`,
      'fi',
    ].join('\n');
  });
  return `#!/usr/bin/env bash
# Runs the project's checks as Baton will, each after its set-up. With an argument, only those whose name contains it.
cd "$(dirname "$0")/.." || exit
${FUNCTIONS}
wanted=$1 results= failed=0
is_wanted() { [[ $1 == *"$wanted"* ]]; }
check() {
  is_wanted "$1" || return 0
  echo "=== $1"
  if "\${@:2}"; then results+="passed: $1"$'\\n'; else results+="FAILED: $1"$'\\n' failed=1; fi
}
use_job agent

${sections.join('\n\n')}

[ -n "$results" ] || { echo "No check has that in its name."; exit 2; }
printf '\\n%s' "$results"
exit $failed
`;
}
