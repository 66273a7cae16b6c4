# Fails a pull request that has an unreviewed, altered, overridden or forced commit. Copy it to .github/workflows/.
name: Codeforge
on:
  pull_request:
  # A merge queue waits until each required check has reported on its merge group.
  merge_group:
permissions:
  contents: read
env:
  # Replace this with where you install Codeforge from. A repository variable would be empty for a fork's pull request.
  CODEFORGE_SOURCE: git+https://<host>/<path>.git#<commit>
jobs:
  verify:
    # In a merge group the job is skipped, which counts as a pass: each pull request was verified before it joined the
    # queue, and the queue's own commits may drop the trailers or combine edits to one file.
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      RANGE: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      # Before the checkout, so that no .npmrc of the pull request applies. npm 12 needs --allow-git for a git URL.
      - run: npm install --prefix "$RUNNER_TEMP/codeforge" --allow-git=root "$CODEFORGE_SOURCE"
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: |
          "$RUNNER_TEMP/codeforge/node_modules/.bin/codeforge" verify "$RANGE" --no-forced
