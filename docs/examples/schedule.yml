# Copy this file to .github/workflows/baton-schedule.yml.
# It starts the pipelines that wait for a new day, and recovers those whose runner died. It runs no agent.
# If Baton's own workflow sets `config`, `app-id` or `app-private-key`, set the same inputs here.
# Keep it in a file of its own: GitHub disables a public repository's scheduled workflow after 60 quiet days.
name: Baton schedule
on:
  schedule:
    - cron: 13 */4 * * *
  workflow_dispatch:
permissions: {}
jobs:
  baton:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      issues: write
    steps:
      - uses: YOUR_ORG/baton@v1
