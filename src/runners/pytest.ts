// `PYTEST_PLUGINS` would fail a run that cannot import the plugin, so the hook registers it itself.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { PYTHON, pythonHook } from './shared/python.ts';

const HOOK = `
is_session, is_chosen = selection()

def message_of(result):
    crash = getattr(result.longrepr, "reprcrash", None)
    text = str(crash.message if crash else result.longrepr)
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E   ")]
    return (chr(10).join(errors) or text)[:4000]

class Plugin:
    def __init__(self, config):
        self.config, self.tests, self.count, self.raised = config, {}, 0, None

    def record(self, result, **test):
        file, _, name = result.nodeid.partition("::")
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        self.report(name=name or os.path.basename(file), file=os.path.join(str(root), file), **test)

    def pytest_sessionstart(self):
        self.report = open_report("pytest")

    def pytest_collectreport(self, report):
        if not report.passed:
            self.record(report, status="unloadable" if report.failed else "skipped", message=message_of(report))

    def pytest_runtest_makereport(self, call):
        self.raised = call.excinfo and call.excinfo.errisinstance(AssertionError) and call.excinfo.exconly()

    def pytest_runtest_logreport(self, report):
        test = self.tests.setdefault(report.nodeid, {"status": "skipped"})
        # A conftest.py can rewrite the outcome of a test that failed.
        if report.passed and report.when == "call" and self.raised:
            test.update(status="failed", message=self.raised[:4000])
        if report.failed and test["status"] != "failed":
            test.update(status="failed", message=message_of(report))
        elif report.passed and report.when == "call" and test["status"] == "skipped":
            test.update(status="passed")
        if report.when in ("teardown", "???"):
            file, line = report.location[:2]
            is_here = isinstance(line, int) and report.nodeid.startswith(file)
            self.count += 1
            self.record(report, line=line + 1 if is_here else None, **self.tests.pop(report.nodeid))

    def pytest_sessionfinish(self, session, exitstatus):
        if self.count >= session.testscollected and exitstatus in (0, 1, 5):
            self.report(end=True)
        if is_session:
            session.exitstatus = 0

class Filter:
    def pytest_ignore_collect(self, collection_path):
        if collection_path.is_file() and collection_path.name != "__init__.py" and not is_chosen(collection_path):
            return True

prepare = module._prepareconfig

def _prepareconfig(*args, **options):
    if running:
        return prepare(*args, **options)
    running.append("pytest")
    unhook()
    try:
        config = prepare(*args, **options)
    except module.ConftestImportFailure as error:
        report = open_report("pytest")
        report(name="conftest.py", file=str(error.path), status="unloadable", message=str(error))
        report(end=True)
        raise
    if not any(getattr(config.option, name, None) for name in ("collectonly", "showfixtures", "setupplan")):
        # The run fails either way, and the other files' tests then have results.
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Plugin(config))
        # After a failed test, pytest-cov still has to say whether the threshold of coverage is met.
        config.known_args_namespace.no_cov_on_fail = False
        if is_session:
            config.option.maxfail = 0
        if is_session and hasattr(sys.modules.get("pytest"), "version_tuple"):
            config.pluginmanager.register(Filter())
    return config

module._prepareconfig = _prepareconfig
`;

export const pytest: Runner = {
  name: 'pytest',
  usedWith: PYTHON,
  hook: ({ directory }) => pythonHook(directory, 'pytest', HOOK),
  read: readEvents,
};
