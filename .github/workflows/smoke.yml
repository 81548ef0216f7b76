# Takes a new issue to a reviewed pull request on live GitHub, with the committed dist/, and cleans up after it.
name: Smoke test
on:
  workflow_dispatch:
    inputs:
      image:
        description: The address of an image that is attached to an issue of this repository, for Baton to fetch.
        required: false
permissions: {}
jobs:
  smoke:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      actions: read
      checks: read
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
      - id: issue
        name: Open an issue
        env:
          IMAGE: ${{ inputs.image }}
        run: |
          body="Write smoke.txt.${IMAGE:+ ![]($IMAGE)}"
          number=$(gh api "repos/$GITHUB_REPOSITORY/issues" -f title='Smoke test' -f body="$body" --jq .number)
          echo "number=$number" >> "$GITHUB_OUTPUT"
      - name: From label to verdict
        env:
          ISSUE: ${{ steps.issue.outputs.number }}
          # With these two set, Baton acts as that App.
          INPUT_APP-ID: ${{ vars.BATON_APP_ID }}
          INPUT_APP-PRIVATE-KEY: ${{ secrets.BATON_APP_PRIVATE_KEY }}
        run: node .github/smoke/run.ts dist/action/index.js "$ISSUE"
      # After a failure everything stays, to be looked at. Deleting the branch closes the pull request.
      - name: Clean up
        env:
          ISSUE: ${{ steps.issue.outputs.number }}
        run: |
          gh api --method PATCH "repos/$GITHUB_REPOSITORY/issues/$ISSUE" -f state=closed --silent
          gh api --method DELETE "repos/$GITHUB_REPOSITORY/git/refs/heads/pipeline/issue-$ISSUE"
          gh api --method DELETE "repos/$GITHUB_REPOSITORY/git/refs/baton/$ISSUE"
          gh api --method DELETE "repos/$GITHUB_REPOSITORY/git/refs/heads/smoke/base-$ISSUE"
