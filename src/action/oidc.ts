import * as core from '@actions/core';
import type { WorkloadIdentity } from '../gateway/provider.ts';
import { BatonError, messageOf } from '../util/failure.ts';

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
