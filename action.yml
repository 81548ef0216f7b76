name: Baton
description: Takes an issue to a tested, independently reviewed pull request, by passing it between sandboxed coding agents.
branding:
  icon: git-pull-request
  color: purple

inputs:
  github-token:
    description: The token for reading and writing the repository. No agent ever sees it.
    default: ${{ github.token }}
  app-id:
    description: The App ID or Client ID of a GitHub App for Baton to act as. Your CI then runs on its pull requests without approval.
  app-private-key:
    description: That App's private key. Baton mints, renews and revokes the tokens. A `work` job needs neither input.
  anthropic-api-key:
    description: The key for Claude Code. Any one of the four keys is enough.
  openai-api-key:
    description: The key for Codex.
  gemini-api-key:
    description: The key for Gemini CLI.
  xai-api-key:
    description: The key for Grok.
  anthropic-base-url:
    description: A company gateway for Anthropic, without `/v1`.
  openai-base-url:
    description: A company gateway for OpenAI, with `/v1`.
  gemini-base-url:
    description: A company gateway for Gemini, without `/v1beta`.
  xai-base-url:
    description: A company gateway for xAI, with `/v1`.
  anthropic-workspace-id:
    description: The id of the workspace to act in (`wrkspc_…`), for an Anthropic key that is not tied to one.
  provider-keys:
    description: The keys of the config's `providers`, as one line `NAME=value` for each `key_env`.
  config:
    description: The path of the config file on the default branch. With the default, `.github/pipeline.yaml` is read too.
    default: .github/pipeline.yml
  notify-url:
    description: A webhook to call when a spec awaits approval, when a pipeline is done and when a person is needed.
  step:
    description: For one runner per stage, `claim`, `work`, `salvage` or `publish`. Left empty, one job does it all.
  exchange:
    description: With `step`, the directory that is passed from one job to the next as an artifact.
  vendors:
    description: For `claim` and `publish`, which hold no key, the vendors whose key a `work` job has, as in `anthropic, openai`.
  ticket:
    description: For `publish`, the output `ticket` of `claim`.
  digest:
    description: For `publish`, the output `digest` of `work`.
  matrix:
    description: For `claim`, `true` if the workflow runs a `work` job for each of the output `members`. Otherwise reviewers and candidates take turns.
  member:
    description: For `work` in such a workflow, the number of its member.
  needs:
    description: For `publish` in such a workflow, in place of `digest`, the JSON of the context `needs`. The job `work-VENDOR` gives each member's digest as its output `digest-NUMBER`.
  dispatch-seconds:
    description: How long to wait for the next stage's run to begin before asking for a person.
    default: "600"

outputs:
  outcome:
    description: One of `ignored`, `refused`, `queued`, `continued`, `awaiting-approval`, `done`, `human-needed` and `cancelled`.
  pipeline-id:
    description: The pipeline's id, such as `pipe_issue_12_88f9a`.
  pull-request:
    description: The number of the pipeline's pull request.
  verdict:
    description: The latest verdict, `APPROVE` or `CHANGES_REQUESTED`.
  cost-usd:
    description: What the pipeline's agents have cost so far, in dollars.
  ticket:
    description: From `claim`, names the task that was claimed. Empty if there is nothing to work on.
  stage:
    description: From `claim`, one of `triage`, `reproduce`, `research`, `spec`, `implement` (a gate alone too), `review`, `relay`, `ask` and `learn`.
  vendor:
    description: From `claim`, the vendor whose key the task needs, or `provider`, or `none`.
  members:
    description: From `claim`, JSON that lists the numbers of the agents that run side by side, by the vendor whose key each needs.
  digest:
    description: From `work`, the SHA-256 of the outcome that it left in `exchange`.

runs:
  using: node24
  main: dist/action/index.js
  post: dist/action/index.js
