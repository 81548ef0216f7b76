# One stage of a pipeline: claim, a job for each agent, and publish.
# docs/examples/one-runner-per-stage.yml calls it; docs/guide/workflows.md explains it.
name: Baton, one runner per stage
on:
  workflow_call:
    inputs:
      vendors:
        description: The vendors whose keys you pass, as in `anthropic, openai`.
        type: string
        default: ""
      runs-on:
        description: >-
          JSON that gives the runner of `triage`, `reproduce`, `research`, `spec`, `implement`, `review`, `relay`, `ask` or `learn`,
          of any other stage (`default`), and of the jobs that can write (`control`).
        type: string
        default: "{}"
      config: { type: string, default: .github/pipeline.yml }
      dispatch-seconds: { type: number, default: 600 }
      app-id: { type: string, default: "" }
      anthropic-base-url: { type: string, default: "" }
      openai-base-url: { type: string, default: "" }
      gemini-base-url: { type: string, default: "" }
      xai-base-url: { type: string, default: "" }
      anthropic-workspace-id: { type: string, default: "" }
    secrets:
      anthropic-api-key: { required: false }
      openai-api-key: { required: false }
      gemini-api-key: { required: false }
      xai-api-key: { required: false }
      provider-keys: { required: false }
      notify-url: { required: false }
      app-private-key: { required: false }
    outputs:
      outcome:
        description: How this run ended. It is `continued` if another run does the next stage.
        value: ${{ jobs.publish.outputs.outcome || jobs.claim.outputs.outcome }}

jobs:
  claim: # zizmor: ignore[excessive-permissions]
    # Starts a job only for the events that keep a pull request ready, a pipeline: label, a /command or an answer.
    # A command may follow white space: `< '!'` finds the ASCII kinds, and the three lines after it find others.
    # Callers cannot change this, so it also lets through the events for `auto`.
    if: |-
      contains(fromJSON('["push", "workflow_run", "repository_dispatch"]'), github.event_name) ||
      (github.event_name == 'issues' && github.event.action == 'opened') ||
      (contains(fromJSON('["opened", "ready_for_review"]'), github.event.action) &&
      github.event_name == 'pull_request' && !github.event.pull_request.draft) ||
      startsWith(github.event.label.name, 'pipeline:') ||
      (github.event.comment.user.id == github.event.issue.user.id &&
      contains(github.event.issue.labels.*.name, 'pipeline:needs-info')) ||
      startsWith(github.event.comment.body || github.event.review.body, '/') ||
      startsWith(github.event.comment.body || github.event.review.body, '／') ||
      ((contains(github.event.comment.body || github.event.review.body, '/') ||
      contains(github.event.comment.body || github.event.review.body, '／')) &&
      ((github.event.comment.body || github.event.review.body) < '!' ||
      startsWith(github.event.comment.body || github.event.review.body, fromJSON('"\u00A0"')) ||
      startsWith(github.event.comment.body || github.event.review.body, fromJSON('"\u3000"')) ||
      startsWith(github.event.comment.body || github.event.review.body, fromJSON('"\uFEFF"')))) ||
      ((github.event.action == 'closed' || github.event.action == 'reopened' ||
      github.event.changes.base || github.event.review) &&
      contains(toJSON(github.event.issue.labels || github.event.pull_request.labels), '"pipeline:'))
    runs-on: ${{ fromJSON(inputs.runs-on).control || 'ubuntu-24.04' }}
    # It inherits the caller's permissions: naming an optional one here would fail each caller that does not grant it.
    outputs:
      outcome: ${{ steps.baton.outputs.outcome }}
      ticket: ${{ steps.baton.outputs.ticket }}
      stage: ${{ steps.baton.outputs.stage }}
      members: ${{ steps.baton.outputs.members }}
      task-artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      # The action at the very commit of this file, so that pinning the workflow pins both.
      - &fetch-baton
        uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .baton
          sparse-checkout: dist
          persist-credentials: false
      - id: baton
        uses: ./.baton
        with:
          step: claim
          matrix: true
          exchange: ${{ runner.temp }}/exchange
          vendors: ${{ inputs.vendors }}
          config: ${{ inputs.config }}
          dispatch-seconds: ${{ inputs.dispatch-seconds }}
          notify-url: ${{ secrets.notify-url }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
      - id: upload
        if: ${{ !cancelled() && steps.baton.outputs.ticket }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: baton-task-${{ github.run_attempt }}
          path: ${{ runner.temp }}/exchange/task.json
          retention-days: 7

  # For `command` agents and gates. A job gets every secret that it names, so each vendor has a job of its own below.
  work-none:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"none"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').none || fromJSON('[0]') }}
    runs-on: &runner ${{ fromJSON(inputs.runs-on)[needs.claim.outputs.stage] || fromJSON(inputs.runs-on).default || 'ubuntu-24.04' }}
    permissions: &read-only
      contents: read
    cache-mode: none
    # The jobs of a matrix share their outputs, and an empty value replaces nothing.
    outputs: &results
      digest-0: ${{ matrix.member == 0 && (steps.baton.outputs.digest || steps.salvage.outputs.digest) || '' }}
      digest-1: ${{ matrix.member == 1 && (steps.baton.outputs.digest || steps.salvage.outputs.digest) || '' }}
      digest-2: ${{ matrix.member == 2 && (steps.baton.outputs.digest || steps.salvage.outputs.digest) || '' }}
      digest-3: ${{ matrix.member == 3 && (steps.baton.outputs.digest || steps.salvage.outputs.digest) || '' }}
      digest-4: ${{ matrix.member == 4 && (steps.baton.outputs.digest || steps.salvage.outputs.digest) || '' }}
    steps:
      - &download-task
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.claim.outputs.task-artifact }}
          path: ${{ runner.temp }}/exchange
          merge-multiple: true
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
      # If that step was killed, the agent's cost and files are still on the disk.
      - &salvage
        id: salvage
        if: always() && steps.baton.outcome != 'success' && !steps.baton.outputs.digest
        uses: ./.baton
        with:
          step: salvage
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
      - &upload-outcome
        if: always() && (steps.baton.outputs.digest || steps.salvage.outputs.digest)
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: baton-outcome-${{ matrix.member }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/exchange/outcome-${{ steps.baton.outputs.digest || steps.salvage.outputs.digest }}.json
          retention-days: 7

  work-anthropic:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"anthropic"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').anthropic || fromJSON('[0]') }}
    runs-on: *runner
    permissions: *read-only
    cache-mode: none
    outputs: *results
    steps:
      - *download-task
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
          anthropic-api-key: ${{ secrets.anthropic-api-key }}
          anthropic-base-url: ${{ inputs.anthropic-base-url }}
          anthropic-workspace-id: ${{ inputs.anthropic-workspace-id }}
      - *salvage
      - *upload-outcome

  work-openai:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"openai"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').openai || fromJSON('[0]') }}
    runs-on: *runner
    permissions: *read-only
    cache-mode: none
    outputs: *results
    steps:
      - *download-task
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
          openai-api-key: ${{ secrets.openai-api-key }}
          openai-base-url: ${{ inputs.openai-base-url }}
      - *salvage
      - *upload-outcome

  work-gemini:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"gemini"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').gemini || fromJSON('[0]') }}
    runs-on: *runner
    permissions: *read-only
    cache-mode: none
    outputs: *results
    steps:
      - *download-task
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
          gemini-api-key: ${{ secrets.gemini-api-key }}
          gemini-base-url: ${{ inputs.gemini-base-url }}
      - *salvage
      - *upload-outcome

  work-xai:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"xai"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').xai || fromJSON('[0]') }}
    runs-on: *runner
    permissions: *read-only
    cache-mode: none
    outputs: *results
    steps:
      - *download-task
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
          xai-api-key: ${{ secrets.xai-api-key }}
          xai-base-url: ${{ inputs.xai-base-url }}
      - *salvage
      - *upload-outcome

  work-provider:
    needs: claim
    if: ${{ !cancelled() && contains(needs.claim.outputs.members, '"provider"') }}
    strategy:
      fail-fast: false
      matrix:
        member: ${{ fromJSON(needs.claim.outputs.members || '{}').provider || fromJSON('[0]') }}
    runs-on: *runner
    permissions: *read-only
    cache-mode: none
    outputs: *results
    steps:
      - *download-task
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: work
          member: ${{ matrix.member }}
          exchange: ${{ runner.temp }}/exchange
          provider-keys: ${{ secrets.provider-keys }}
      - *salvage
      - *upload-outcome

  # It runs whatever became of the work, so that a job that died is reported on the issue.
  publish: # zizmor: ignore[excessive-permissions]
    needs: [claim, work-none, work-anthropic, work-openai, work-gemini, work-xai, work-provider]
    if: always() && needs.claim.outputs.ticket
    runs-on: ${{ fromJSON(inputs.runs-on).control || 'ubuntu-24.04' }}
    outputs:
      outcome: ${{ steps.baton.outputs.outcome }}
    steps:
      - continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: baton-outcome-*
          path: ${{ runner.temp }}/exchange
          merge-multiple: true
      - *fetch-baton
      - id: baton
        uses: ./.baton
        with:
          step: publish
          exchange: ${{ runner.temp }}/exchange
          ticket: ${{ needs.claim.outputs.ticket }}
          needs: ${{ toJSON(needs) }}
          vendors: ${{ inputs.vendors }}
          config: ${{ inputs.config }}
          dispatch-seconds: ${{ inputs.dispatch-seconds }}
          notify-url: ${{ secrets.notify-url }}
          app-id: ${{ inputs.app-id }}
          app-private-key: ${{ secrets.app-private-key }}
