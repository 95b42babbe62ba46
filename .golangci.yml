version: "2"

run:
  tests: true
  build-tags: [peers, screenshots, soak]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    # The direction of imports: each rule lists all of this module that its files may import.
    depguard:
      rules:
        # session is the bottom layer.
        session:
          files: ["${base-path}/session/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
        # The SDK depends only on session.
        client:
          files: ["${base-path}/client/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client
        # Nothing under internal reaches the browser.
        app:
          files: ["${base-path}/app/**", "${base-path}/wasm/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client
            - example.com/wheelhouse/app
        # Only the chat and the dashboard show cards.
        settings:
          files: ["${base-path}/app/settings/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client
            - example.com/wheelhouse/app/ui
            - example.com/wheelhouse/app/install
            - example.com/wheelhouse/app/markdown
            - example.com/wheelhouse/app/toolargs
            - example.com/wheelhouse/app/diffview
        # These depend on no other server package.
        leaves:
          files: ["${base-path}/internal/config/**", "${base-path}/internal/highlight/**", "${base-path}/internal/host/**", "${base-path}/internal/hub/**", "${base-path}/internal/imagefile/**", "${base-path}/internal/initialheap/**", "${base-path}/internal/jsondepth/**", "${base-path}/internal/lines/**", "${base-path}/internal/publicnet/**", "${base-path}/internal/randomid/**", "${base-path}/internal/wakeup/**", "${base-path}/internal/httpapi/site/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/host/sandbox
        # git reaches processes and files only through host.Host.
        git:
          files: ["${base-path}/internal/git/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}, {pkg: os, desc: use host.Host}, {pkg: syscall, desc: use host.Host}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/host
        # The store depends on nothing above it.
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/store
            - example.com/wheelhouse/internal/jsondepth
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/wakeup
        # Agents reach the engine and the store only through agent.Turn.
        agent:
          files: ["${base-path}/internal/agent/**", "${base-path}/internal/doctor/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client/retry
            - example.com/wheelhouse/internal/agent
            - example.com/wheelhouse/internal/approval/rules
            - example.com/wheelhouse/internal/config
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/host
            - example.com/wheelhouse/internal/lines
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/runner/protocol
            - example.com/wheelhouse/internal/wakeup
        # The protocol is shared by the runner and the server, and imports neither.
        runner-protocol:
          files: ["${base-path}/internal/runner/protocol/**", "${base-path}/internal/runner/spool/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/agent$
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/jsondepth
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/runner/protocol
            - example.com/wheelhouse/internal/wakeup
        # A runner reaches the engine and the store only through the protocol.
        runner:
          files: ["${base-path}/internal/runner/*.go", "${base-path}/internal/runner/operations/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client/retry
            - example.com/wheelhouse/internal/agent$
            - example.com/wheelhouse/internal/agent/acp
            - example.com/wheelhouse/internal/approval
            - example.com/wheelhouse/internal/changes
            - example.com/wheelhouse/internal/config
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/host
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/runner/operations
            - example.com/wheelhouse/internal/runner/protocol
            - example.com/wheelhouse/internal/runner/spool
        # The server's end of the protocol starts no agent, and imports nothing that serves HTTP.
        runner-gateway:
          files: ["${base-path}/internal/runner/gateway/**", "${base-path}/internal/runner/offers/**", "${base-path}/internal/runner/relay/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/agent$
            - example.com/wheelhouse/internal/agent/catalog
            - example.com/wheelhouse/internal/agent/remote
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/run$
            - example.com/wheelhouse/internal/runner/offers
            - example.com/wheelhouse/internal/runner/protocol
            - example.com/wheelhouse/internal/runner/relay
            - example.com/wheelhouse/internal/store
            - example.com/wheelhouse/internal/wakeup
        # changes combines the log with git, and imports neither the engine nor an agent.
        changes:
          files: ["${base-path}/internal/changes/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/store
        # A hook reaches the server only through the SDK.
        hook:
          files: ["${base-path}/internal/hook/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client
            - example.com/wheelhouse/internal/approval/rules
            - example.com/wheelhouse/internal/config
            - example.com/wheelhouse/internal/host
        # auth only authenticates and authorizes.
        auth:
          files: ["${base-path}/internal/auth/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/config
            - example.com/wheelhouse/internal/httpapi/site
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/store
        # The engine imports no kind of agent, and nothing that serves requests.
        engine:
          files: ["${base-path}/internal/run/**", "${base-path}/internal/approval/**", "${base-path}/internal/draft/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/internal/agent$
            - example.com/wheelhouse/internal/agent/catalog
            - example.com/wheelhouse/internal/approval
            - example.com/wheelhouse/internal/changes
            - example.com/wheelhouse/internal/draft
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/hub
            - example.com/wheelhouse/internal/jsondepth
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/store
            - example.com/wheelhouse/internal/wakeup
        # Operations do not depend on HTTP routes or on the wiring.
        operations:
          files: ["${base-path}/internal/service/**", "${base-path}/internal/mcpauth/**", "${base-path}/internal/notify/**", "${base-path}/internal/archive/**", "${base-path}/internal/backup/**", "!$test"]
          list-mode: lax
          deny: [{pkg: example.com/wheelhouse, desc: "see docs/architecture.md, Packages"}]
          allow:
            - example.com/wheelhouse/session
            - example.com/wheelhouse/client/retry
            - example.com/wheelhouse/internal/agent$
            - example.com/wheelhouse/internal/agent/catalog
            - example.com/wheelhouse/internal/approval
            - example.com/wheelhouse/internal/archive
            - example.com/wheelhouse/internal/auth
            - example.com/wheelhouse/internal/changes
            - example.com/wheelhouse/internal/config
            - example.com/wheelhouse/internal/draft
            - example.com/wheelhouse/internal/git
            - example.com/wheelhouse/internal/httpapi/site
            - example.com/wheelhouse/internal/hub
            - example.com/wheelhouse/internal/imagefile
            - example.com/wheelhouse/internal/lines
            - example.com/wheelhouse/internal/mcpauth
            - example.com/wheelhouse/internal/notify
            - example.com/wheelhouse/internal/publicnet
            - example.com/wheelhouse/internal/randomid
            - example.com/wheelhouse/internal/run$
            - example.com/wheelhouse/internal/store
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # The defaults, and a doc comment on every package.
      checks: [all, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [example.com/wheelhouse]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
