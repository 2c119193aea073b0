name: mcpbench
description: Measure an MCP server, and fail on findings, budgets and regressions.

inputs:
  args:
    description: >-
      The arguments of mcpbench, such as `run -- node server.js`. White space separates them and
      quotes group them. No shell expands them.
    required: true
  working-directory:
    description: The folder in which to run.
    default: .

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src -type f | LC_ALL=C sort | xargs cat | git hash-object --stdin)
        echo "digest=$digest" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/mcpbench
        key: mcpbench-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --force --path . --bin mcpbench --root "$RUNNER_TEMP/mcpbench"
    # Saved at once, because a job that the gate fails saves no cache at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/mcpbench
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MCPBENCH: ${{ runner.temp }}/mcpbench/bin/mcpbench
        ARGS: ${{ inputs.args }}
      run: |
        xargs printf '%s\0' <<<"$ARGS" >"$RUNNER_TEMP/mcpbench-args"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done <"$RUNNER_TEMP/mcpbench-args"
        exec "$MCPBENCH" "${words[@]}"
