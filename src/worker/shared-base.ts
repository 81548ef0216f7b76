// Lets pipelines on the same base share the gate's result there. Only a pass is taken on trust: whatever failed may
// have had a passing cause, so it runs again.
import type { BaseChecks } from '../ci/base.ts';
import type { SharedBase } from '../machine/bases.ts';
import type { CommandTests } from '../runners/runner.ts';
import { mayShareBase } from '../stages/base.ts';
import { messageOf } from '../util/failure.ts';
import { once } from '../util/memo.ts';
import { type BaseContext, baseContentsOf } from './base-gate.ts';
import { sharedKey } from './base-key.ts';
import type { EarlierRun } from './earlier-run.ts';
import { Gate } from './gate.ts';
import { type BaseResults, unpack } from './proof/base-results.ts';
import { hasFailed, idsOf, keyOf, testsIn } from './proof/compare.ts';
import { failsOnlySomeTests } from './proof/report.ts';

export class SharedBases {
  readonly #context: BaseContext;
  readonly #key: () => Promise<string | null>;

  constructor(context: BaseContext) {
    this.#context = context;
    // Sharing only saves time, so no step fails for want of a key.
    this.#key = once(() =>
      sharedKey(context).catch((error: unknown) => {
        context.workspaces.settings.log.info(`Baton could not list the runner's tools: ${messageOf(error)}`);
        return null;
      }),
    );
  }

  /** Null if no pipeline has shared a run with these settings and tools, or if one of its failed tests now passes. */
  async find(): Promise<EarlierRun | null> {
    const { workspaces, task } = this.#context;
    const key = task.shared_bases && (await this.#key());
    const shared = task.shared_bases?.find((each) => each.key === key);
    const all = shared && unpack(shared.tests.data);
    if (!shared || !all) return null;
    const gate = new Gate(workspaces, shared.checks ?? null);
    const counted = new Set(gate.commands([]).map(keyOf));
    const red = all.filter((command) => counted.has(keyOf(command)) && failsOnlySomeTests(command));
    const { log } = workspaces.settings;
    if (!(await this.#failAgain(gate, red))) {
      log.info('A test that failed on this base for an earlier pipeline no longer does, so the gate runs there again.');
      return null;
    }
    log.info('Reusing what passed on this base for an earlier pipeline.');
    const tests = [...all.filter(({ exitCode }) => exitCode === 0), ...red];
    return {
      ...shared.tests,
      checks: shared.checks,
      tests: tests.map((command) => ({ ...command, isBorrowed: true })),
    };
  }

  async #failAgain(gate: Gate, commands: readonly CommandTests[]): Promise<boolean> {
    const tests = testsIn(commands).filter(hasFailed);
    if (tests.length === 0) return true;
    await using session = gate.testSession();
    const run = await session.run(await baseContentsOf(this.#context), { tests }, this.#context);
    const failing = idsOf(run.tests.filter(hasFailed));
    return tests.every(({ id }) => failing.has(id));
  }

  /** What to tell later pipelines. Call it before the proof, whose runs on the base may follow a change's. */
  async offer(results: BaseResults, checks?: BaseChecks): Promise<SharedBase | undefined> {
    const tests = mayShareBase(this.#context.task) ? results.update : undefined;
    const result = tests?.whole?.result;
    // Later pipelines can confirm a failure without the whole gate only if it is that of some tests.
    const isReusable = checks || (result?.commands.length && (result.passed || result.failing));
    const key = isReusable && (await this.#key());
    return tests && key ? { key, tests, ...(checks && { checks }) } : undefined;
  }
}
