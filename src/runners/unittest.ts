// The hook watches unittest's text runner, which Django's `manage.py test` uses too.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { PYTHON, pythonHook } from './shared/python.ts';

const HOOK = `
import traceback
is_session, is_chosen = selection()
STATUSES = {
    "addSuccess": "passed", "addSkip": "skipped", "addExpectedFailure": "skipped",
    "addFailure": "failed", "addError": "failed", "addSubTest": "failed", "addUnexpectedSuccess": "failed",
}

def describe(test):
    kind, method = type(test), getattr(test, "_testMethodName", "")
    if kind.__module__ == "unittest.loader":
        return {"name": method, "file": method.replace(".", "/") + ".py"}
    source = sys.modules.get(kind.__module__)
    file = getattr(getattr(test, "_dt_test", None), "filename", None) or getattr(source, "__file__", None)
    if kind.__name__ == "_ErrorHolder":
        file = None
    code = getattr(getattr(test, method, None), "__code__", None)
    line = code.co_firstlineno if code and code.co_filename == file else None
    return {"name": test.id(), "file": file and os.path.abspath(file), "line": line}

def keep_chosen(test):
    if hasattr(test, "_tests"):
        test._tests = [inner for inner in test._tests if keep_chosen(inner)]
        return True
    return not hasattr(test, "id") or is_chosen(describe(test)["file"])

def watch(result, report):
    last = [None]
    def listen(method, status):
        add = getattr(result, method)
        def listener(test, *args):
            error = args[-1] if args else None
            # A subtest counts only if it fails, and then as its test, once.
            is_passing_part = (method == "addSubTest" and not error) or type(test).__name__ == "_SubTest"
            if not is_passing_part and last[0] is not test:
                last[0] = test
                is_whole = status == "failed" and type(test).__name__ in ("_FailedTest", "_ErrorHolder")
                message = "".join(traceback.format_exception_only(*error[:2])) if isinstance(error, tuple) else ""
                message = (message.strip().rpartition(chr(10))[2] if is_whole else message)[:4000]
                report(status="unloadable" if is_whole else status, message=message, **describe(test))
            return add(test, *args)
        setattr(result, method, listener)
    for method, status in STATUSES.items():
        if hasattr(result, method):
            listen(method, status)
    return result

original = module.TextTestRunner.run

def run(self, test):
    if running:
        return original(self, test)
    running.append("unittest")
    unhook()
    report, make = open_report("unittest"), self._makeResult
    self._makeResult = lambda: watch(make(), report)
    if is_session:
        self.failfast = False
        keep_chosen(test)
    try:
        result = original(self, test)
    finally:
        del self._makeResult, running[:]
    if not result.shouldStop:
        report(end=True)
    if is_session:
        del result.failures[:], result.errors[:], result.unexpectedSuccesses[:]
        # Python 3.12 fails a run that had no tests.
        result.testsRun = result.testsRun or 1
    return result

module.TextTestRunner.run = run
`;

export const unittest: Runner = {
  name: 'unittest',
  usedWith: PYTHON,
  hook: ({ directory }) => pythonHook(directory, 'unittest', HOOK),
  read: readEvents,
};
