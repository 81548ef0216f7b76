// Most events need no action and most `post` steps have nothing to do, so every module is loaded on demand.

/** `@actions/github` reads the proxy's address as it loads, and its error for a bad one does not name the variable. */
async function checkProxy(): Promise<void> {
  const { proxyFor } = await import('../host/proxy.ts');
  proxyFor(new URL(process.env.GITHUB_API_URL ?? 'https://api.github.com'), process.env);
}

async function main(): Promise<void> {
  const core = await import('@actions/core');
  core.saveState('started', 'true');
  // A run uses most schemas once or twice, so compiling them would cost more than it saves.
  (await import('zod')).z.config({ jitless: true });
  const step = core.getInput('step');
  const event = step ? null : (await import('./triggers/index.ts')).readEvent(process.env);
  if (!step && !event) return core.setOutput('outcome', 'ignored');
  await checkProxy();
  await (event ? (await import('./run.ts')).run(event) : (await import('./split/jobs.ts')).runStep(step));
}

async function post({
  STATE_lease: lease,
  STATE_queue: queue,
  STATE_tokens: tokens,
}: NodeJS.ProcessEnv): Promise<void> {
  try {
    if (lease || queue) await (await import('./post.ts')).cleanUp(lease);
  } finally {
    if (tokens) await (await import('./identity.ts')).revokeLeftovers(tokens);
  }
}

try {
  await (process.env.STATE_started ? post(process.env) : main());
} catch (error) {
  const { messageOf } = await import('../util/failure.ts');
  (await import('@actions/core')).setFailed(messageOf(error));
}

export {};
