version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules
  settings:
    depguard:
      rules:
        spec:
          list-mode: lax
          files:
            - "**/spec/*.go"
            - "**/spec/**/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/spec
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
            - {pkg: github.com/hashicorp/raft, desc: only cluster uses Raft}
        gossip-and-credentials:
          list-mode: lax
          files:
            - "**/cluster/gossip/*.go"
            - "**/cluster/credentials/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
        sdk-and-wire:
          list-mode: lax
          files:
            - "**/rpc/client/*.go"
            - "**/rpc/wire/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/spec
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
            - {pkg: github.com/hashicorp/raft, desc: only cluster uses Raft}
        fsm:
          list-mode: lax
          files:
            - "**/fsm/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/spec
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
            - {pkg: github.com/hashicorp/raft, desc: only cluster uses Raft}
            - {pkg: math/rand, desc: the state is a pure function of the log}
            - {pkg: os, desc: the state is a pure function of the log}
        cluster:
          list-mode: lax
          files:
            - "**/cluster/*.go"
            - "**/cluster/**/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/cluster
            - github.com/titan/titan/fsm
            - github.com/titan/titan/spec
            - github.com/titan/titan/rpc/client
            - github.com/titan/titan/rpc/wire
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
        worker:
          list-mode: lax
          files:
            - "**/worker/*.go"
            - "**/worker/**/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/worker
            - github.com/titan/titan/spec
            - github.com/titan/titan/rpc/client
            - github.com/titan/titan/rpc/wire
            - github.com/titan/titan/cluster/gossip
            - github.com/titan/titan/cluster/credentials
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
            - {pkg: github.com/hashicorp/raft, desc: only cluster uses Raft}
        scheduler:
          list-mode: lax
          files:
            - "**/scheduler/*.go"
            - "**/scheduler/**/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/scheduler
            - github.com/titan/titan/fsm
            - github.com/titan/titan/spec
            - github.com/titan/titan/rpc/client
            - github.com/titan/titan/rpc/wire
            - github.com/titan/titan/cluster/gossip
            - github.com/titan/titan/cluster/credentials
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
            - {pkg: github.com/hashicorp/raft, desc: only cluster uses Raft}
        rpc:
          list-mode: lax
          files:
            - "**/rpc/**/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/rpc
            - github.com/titan/titan/scheduler
            - github.com/titan/titan/cluster
            - github.com/titan/titan/fsm
            - github.com/titan/titan/spec
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}
        mcp:
          list-mode: lax
          files:
            - "**/rpc/mcp/*.go"
            - "!$test"
          allow:
            - github.com/titan/titan/rpc/client
            - github.com/titan/titan/spec
          deny:
            - {pkg: github.com/titan/titan, desc: imports point down the table in docs/architecture.md}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
