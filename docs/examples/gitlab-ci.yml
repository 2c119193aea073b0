# Gates each merge request against a committed report.
# Set the CI/CD variable MCPBENCH_GIT to the URL of mcpbench's repository.
mcpbench:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: mcpbench
    paths: [.mcpbench]
    when: always
  before_script:
    - cargo install --locked --git "$MCPBENCH_GIT" --root .mcpbench --bin mcpbench
    - apt-get update && apt-get install --yes nodejs npm
    - npm ci && npm run build
  script:
    - >-
      .mcpbench/bin/mcpbench run --baseline mcpbench-baseline.json --max-token-growth 5%
      -o mcpbench.xml -o mcpbench.html -- node dist/index.js
  artifacts:
    when: always
    paths: [mcpbench.html]
    reports:
      junit: mcpbench.xml
