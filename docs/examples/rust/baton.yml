# Copy this file to .github/workflows/ and pipeline.yml to .github/, and add the secrets. Add no `concurrency:`, which would hold up /cancel.
name: Baton
on:
  issues: { types: [labeled, unlabeled, closed] }
  issue_comment: { types: [created] }
  pull_request: { types: [labeled, unlabeled, closed, reopened, edited] }
  pull_request_review: { types: [submitted, dismissed] }
  # These keep a finished pull request ready to merge. Name your base branches, and your CI workflows by their `name:`.
  push: { branches: [main, master, pipeline/**] }
  workflow_run: { workflows: [CI], types: [completed], branches: [pipeline/**] } # zizmor: ignore[dangerous-triggers]
  repository_dispatch: { types: [baton] }
permissions: {}
jobs:
  baton:
    # Starts a job only for a pipeline: label, a reporter's answer, a /command, or a pipeline's closing or review.
    # A command may follow white space: `< '!'` finds the ASCII kinds, and the three lines after it find others.
    if: |-
      contains(fromJSON('["push", "workflow_run", "repository_dispatch"]'), github.event_name) ||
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
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      actions: read
      checks: read
    steps:
      # Toolchains are read-only in the sandbox: install the one that rust-toolchain.toml names, if you have that file.
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt
      - uses: YOUR_ORG/baton@v1
        with:
          # Or openai-api-key, gemini-api-key, xai-api-key. With two, one vendor reviews the other's work.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
