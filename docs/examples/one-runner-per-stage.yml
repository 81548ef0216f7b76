# Copy this file to .github/workflows/baton.yml, in place of the default workflow.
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
    uses: YOUR_ORG/baton/.github/workflows/stages.yml@v1
    # The most that any job gets. Those that run an agent get only `contents: read`.
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      actions: read
      checks: read
    with:
      vendors: anthropic, openai
      # For a runner of your own: '{"implement": ["self-hosted", "linux"]}'
      runs-on: '{"default": "ubuntu-24.04"}'
    secrets:
      anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      openai-api-key: ${{ secrets.OPENAI_API_KEY }}
