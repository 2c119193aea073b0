# Gates each pull request against the branch that it would be merged into, and runs the tests in mcpbench.toml on both.
# The repository has mcpbench as a submodule in tools/mcpbench.
name: mcpbench

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          path: head
          submodules: true
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          path: base
          persist-credentials: false
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Build both
        run: for side in base head; do (cd "$side" && npm ci && npm run build); done
      - uses: ./head/tools/mcpbench
        with:
          args: >-
            compare 'base=node base/dist/index.js' 'head=node head/dist/index.js'
            --config head/mcpbench.toml --against base --max-token-growth 5% -o mcpbench.html -o comment.md
      # A pull request from a fork gets a token that cannot comment. The job summary has the same text.
      - if: ${{ !cancelled() && hashFiles('comment.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PR" --body-file comment.md --edit-last --create-if-none
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: mcpbench
          path: mcpbench.html
