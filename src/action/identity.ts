// Whom a job acts as: on GitHub, the App of `app-id` or the owner of `github-token`; for providers, its OIDC identity.
import * as core from '@actions/core';
import type { WorkloadIdentity } from '../gateway/provider.ts';
import type { Bot, TokenSource } from '../git/environment.ts';
import type { AppCredentials } from '../github/app.ts';
import { AppTokens, revoke } from '../github/app-tokens.ts';
import { SYSTEM_CLOCK } from '../util/clock.ts';
import { BatonError, type Failure, failureOf, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { type Inputs, type RunnerContext, readRunnerContext } from './inputs.ts';
import { actionLog } from './log.ts';

/**
 * The job's tokens. If the App gives no token, `github-token` is used, so that Baton can still save work, obey
 * `/cancel` and report the error. `fault` then stops the pipeline before the next agent.
 */
export interface GitHubIdentity extends AsyncDisposable {
  bot: Bot | null;
  forApi: string | (() => Promise<string>);
  forGit: string | TokenSource;
  isTokenNew?: () => boolean;
  fault(): Failure | null;
}

function withoutApp(token: string, fault: Failure | null): GitHubIdentity {
  return { bot: null, forApi: token, forGit: token, fault: () => fault, [Symbol.asyncDispose]: async () => undefined };
}

/** Masks the key and each of its long lines, since the key may appear with other line endings. */
function hideKey({ key }: AppCredentials, secrets: string[]): void {
  const lines = key.replace(/\\[rn]/g, '\n').match(/[A-Za-z0-9+/=]{32,64}/g) ?? [];
  for (const line of lines) core.setSecret(line);
  secrets.push(key, ...lines);
}

/** Saves the tokens for the `post` step to revoke, in case this step is killed first. */
function noteTokens(tokens: readonly string[]): void {
  core.saveState('tokens', tokens.join(' '));
}

async function signIn(
  app: AppCredentials,
  fallback: string,
  runner: RunnerContext,
  secrets: string[],
  log: Log,
): Promise<GitHubIdentity> {
  const { env } = process;
  const installation = await (await import('../github/app.ts')).findInstallation(app, { ...runner, env, log });
  const minted: string[] = [];
  const tokens = new AppTokens(installation, {
    clock: SYSTEM_CLOCK,
    log,
    onToken(token) {
      core.setSecret(token);
      secrets.push(token);
      minted.push(token);
      noteTokens(minted);
    },
  });
  const forApi = async (): Promise<string> => (await tokens.get()) ?? fallback;
  await forApi();
  return {
    bot: tokens.botId === null ? null : { login: installation.login, id: tokens.botId },
    forApi,
    forGit: {
      // The App's tokens are for this repository alone, so a submodule is fetched as it would be without them.
      get: async (remote) => (remote === runner.remote ? forApi() : fallback),
      forWorkflows: () => tokens.get('workflows'),
    },
    isTokenNew: () => tokens.isNew(),
    fault: () => tokens.fault,
    async [Symbol.asyncDispose]() {
      await tokens.close();
      noteTokens(await revoke(minted, runner.apiUrl, env, log));
    },
  };
}

/** Signs in as the App if there is one, and adds its key and each token to `secrets`. */
export async function openIdentity(
  { app, token, step }: Inputs,
  runner: RunnerContext,
  secrets: string[],
  log: Log,
): Promise<GitHubIdentity> {
  if (!app) return withoutApp(token, null);
  hideKey(app, secrets);
  if (step === 'work') {
    if (app.key) log.warn('A `work` job does not use `app-private-key`. Give it to `claim` and `publish` only.');
    return withoutApp(token, null);
  }
  return signIn(app, token, runner, secrets, log).catch((error: unknown) => {
    const fault = failureOf(error);
    log.warn(`${fault.reason} ${fault.remedy}`);
    return withoutApp(token, fault);
  });
}

/** For the `post` step: revokes the tokens that the main step did not. */
export async function revokeLeftovers(noted: string): Promise<void> {
  const tokens = noted.split(' ');
  await revoke(tokens, readRunnerContext(process.env).apiUrl, process.env, actionLog(tokens));
}

async function idToken(audience: string): Promise<string> {
  if (!process.env.ACTIONS_ID_TOKEN_REQUEST_URL) {
    throw new BatonError(
      'github_setting',
      'A provider signs in with an OIDC token, and this job has no permission to get one.',
      "Add `id-token: write` to the job's `permissions`. With one runner per stage, also call `stages-oidc.yml` in place of `stages.yml`.",
    );
  }
  return core.getIDToken(audience).catch((error: unknown) => {
    const said = messageOf(error).replace(/\s+/g, ' ');
    throw new BatonError('overloaded', `GitHub gave the job no OIDC token (${said}).`, 'Wait for GitHub to recover.');
  });
}

/** The job's OIDC identity for providers. Each token is masked in the log, and added to `secrets`. */
export function jobIdentity(secrets: string[]): WorkloadIdentity {
  return {
    idToken,
    hide(secret) {
      core.setSecret(secret);
      secrets.push(secret);
    },
  };
}
