# The default workflow, with the events for the `auto` settings. Copy it to .github/workflows/baton.yml.
name: Baton
on:
  issues: { types: [labeled, unlabeled, closed, opened] }
  issue_comment: { types: [created] }
  pull_request: { types: [labeled, unlabeled, closed, reopened, edited, opened, ready_for_review] }
  pull_request_review: { types: [submitted, dismissed] }
  # These keep a finished pull request ready to merge. Name your base branches, and your CI workflows by their `name:`.
  push: { branches: [main, master, pipeline/**] }
  workflow_run: { workflows: [CI], types: [completed], branches: [pipeline/**] } # zizmor: ignore[dangerous-triggers]
  repository_dispatch: { types: [baton] }
permissions: {}
jobs:
  baton:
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
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      actions: read
      checks: read
    steps:
      # Steps that install your toolchain, such as actions/setup-node, go here. Baton needs no checkout.
      # If your steps do, check out only the default branch, with `persist-credentials: false`.
      - uses: YOUR_ORG/baton@v1
        with:
          # Or openai-api-key, gemini-api-key, xai-api-key. With two, one vendor reviews the other's work.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
