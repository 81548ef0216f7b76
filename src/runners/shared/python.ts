// The hook that runs as each Python process starts. It runs in the project's own Python, so it uses only old syntax.
import type { Hook } from '../runner.ts';

export const PYTHON = /\.py$/;

/** What a runner's `python/baton_RUNNER.py` can use. That file runs once its module in `PATCHES` is imported. */
const HOOK = String.raw`
import os, sys

HERE = os.path.dirname(os.path.abspath(__file__))
HOOKS = os.path.dirname(HERE)
running = []

def unhook():
    """Takes the hooks out of the environment, so that tests do not see them."""
    for name in ("PATH", "PYTHONPATH"):
        rest = [entry for entry in os.environ.pop(name, "").split(":") if not entry.startswith(HOOKS)]
        if any(rest):
            os.environ[name] = ":".join(rest)
    # Python reads either form, and the sandbox's lower-case one would override an HTTP_PROXY that a test sets or clears.
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        if os.environ.get(name) == os.environ.get(name.upper()):
            os.environ.pop(name, None)

def selection():
    import json
    with open(HOOKS + "/selection.json", "rb") as file:
        chosen = json.loads(file.read().decode("utf-8"))
    stems, namesakes = chosen["stems"], set(chosen["namesakes"])
    def is_chosen(path):
        return stems is None or (os.path.splitext(os.path.basename(str(path)))[0] in stems and str(path) not in namesakes)
    return chosen["isSession"], is_chosen

def open_report(runner):
    import json
    file = os.open("%s/results/%s-%s" % (HOOKS, runner, os.urandom(8).hex()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    # Tests replace these with mocks, and may fork.
    def report(write=os.write, dumps=json.dumps, getpid=os.getpid, owner=os.getpid(), **event):
        try:
            if getpid() == owner:
                write(file, (dumps(event) + "\n").encode())
        except Exception:
            pass
    report(begin=runner)
    return report

def pass_on_hook(subprocess):
    """tox, and the like, give their commands an environment of their own."""
    start = subprocess.Popen.__init__
    def __init__(self, *args, **options):
        env = options.get("env")
        if env and not running and HOOKS in str(env.get("PATH")) and HERE not in env.get("PYTHONPATH", ""):
            options["env"] = dict(env, PYTHONPATH=":".join(filter(None, [HERE, env.get("PYTHONPATH")])))
        start(self, *args, **options)
    subprocess.Popen.__init__ = __init__

def load_runner(name):
    def patch(module):
        with open("%s/baton_%s.py" % (HERE, name), "rb") as file:
            exec(compile(file.read(), file.name, "exec"), dict(globals(), module=module, __unittest=True))
    return patch

PATCHES = {
    "_pytest.config": load_runner("pytest"),
    "unittest.runner": load_runner("unittest"),
    "tox": lambda module: pass_on_hook(__import__("subprocess")),
}

class Finder:
    """Patches each of those modules once it is imported."""
    def find_spec(self, name, path=None, target=None):
        patch = PATCHES.pop(name, None)
        if not patch:
            return None
        import importlib.util
        spec = importlib.util.find_spec(name)
        if spec and hasattr(spec.loader, "get_filename") and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module
            def exec_module(module):
                execute(module)
                try:
                    patch(module)
                except Exception:
                    pass
            spec.loader.exec_module = exec_module
        PATCHES[name] = patch
        return spec

if sys.version_info >= (3, 5) and HOOKS + "/bin" in os.environ.get("PATH", "") and not hasattr(sys, "_baton"):
    sys._baton = True
    sys.meta_path.insert(0, Finder())
`;

/** The project, or the system, may have a `sitecustomize` too. */
const SITE = `
import os, sys
import baton_hook
sys.path[:] = [entry for entry in sys.path if entry != baton_hook.HERE]
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", own)
`;

const ON_PATH = `case ":$PYTHONPATH:" in *":$hooks/python:"*) ;; *) export PYTHONPATH="$hooks/python\${PYTHONPATH:+:$PYTHONPATH}" ;; esac`;

/** A command such as `PYTHONPATH=src pytest` drops the hook, so the shims and each known virtual environment add it again. */
const IN_ENVIRONMENTS = `
for site in .venv/lib/python3*/site-packages "$HOME"/.baton-ci/gate/venv/lib/python3*/site-packages; do
  [ ! -d "$site" ] || cp "$hooks/python/baton.pth" "$site" 2>/dev/null
done`;

export function pythonHook(directory: string, runner: string, code: string): Hook {
  const [bin, hook] = [`${directory}/bin`, `${directory}/python/baton_hook.py`].map((path) => JSON.stringify(path));
  const source = `__import__("pathlib").Path(${hook}).read_bytes()`;
  return {
    files: {
      'python/sitecustomize.py': SITE,
      'python/baton_hook.py': HOOK,
      'python/baton.pth': `import os; ${bin} in os.environ.get("PATH", "") and exec(${source}, {"__file__": ${hook}})\n`,
      [`python/baton_${runner}.py`]: code,
    },
    shims: { python: ON_PATH, python3: ON_PATH, pytest: ON_PATH },
    prelude: ON_PATH + IN_ENVIRONMENTS,
  };
}
