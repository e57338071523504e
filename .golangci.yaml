version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: code up to core is handed the time
    depguard:
      rules:
        pure:
          files: ["**/value/**", "**/renderers/**", "**/reactor/**", "**/orchestrate/**", "**/internal/core/**", "**/internal/jinja/**", "**/internal/saltyaml/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: code up to core knows nothing of NATS}
            - {pkg: net/http, desc: code up to core knows nothing of HTTP}
            - {pkg: os, desc: code up to core is handed its files and functions}
            - {pkg: github.com/natron/natron/internal/proc, desc: code up to core knows nothing of processes}
            - {pkg: github.com/natron/natron/internal/journal, desc: code up to core knows nothing of storage}
        value:
          files: ["**/value/**", "!$test"]
          deny:
            - {pkg: github.com/natron/natron, desc: value imports nothing of ours}
        below-reactor:
          files: ["**/renderers/**", "**/internal/jinja/**", "**/internal/saltyaml/**", "!$test"]
          deny:
            - {pkg: github.com/natron/natron/reactor, desc: imports run one way}
            - {pkg: github.com/natron/natron/orchestrate, desc: imports run one way}
        below-core:
          files: ["**/renderers/**", "**/reactor/**", "**/orchestrate/**", "!$test"]
          deny:
            - {pkg: github.com/natron/natron/internal/core, desc: imports run one way}
        below-engine:
          files: ["**/renderers/**", "**/reactor/**", "**/orchestrate/**", "**/internal/core/**", "**/internal/journal/**", "**/internal/history/**", "**/internal/minion/**", "**/internal/apply/**", "**/internal/modules/**", "**/internal/states/**", "!$test"]
          deny:
            - {pkg: github.com/natron/natron/engine, desc: imports run one way}
        below-master:
          files: ["$all", "!**/internal/cli/**", "!**/internal/demo/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/natron/natron/internal/master, desc: imports run one way}
            - {pkg: github.com/natron/natron/internal/cli$, desc: imports run one way}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(value|renderers|reactor|orchestrate|internal/core|internal/jinja|internal/saltyaml)/
      - linters: [gochecknoglobals]
        source: = lazy\.Regexp\(
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/natron/natron]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
