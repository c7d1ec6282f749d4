version: "2"
run:
  build-tags: [goolm]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      # These are the layers of docs/architecture.md. A rule denies all of internal/, and then
      # allows what its folders may import. A name that ends in $ leaves out the folders below it.
      rules:
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: &inward
            - pkg: github.com/chela-agent/chela/internal/
              desc: imports point inward; see the layers in docs/architecture.md
          allow:
            - github.com/chela-agent/chela/internal/base
        vocabulary:
          list-mode: lax
          files: ["**/internal/chat/**", "**/internal/llm/**", "**/internal/tool/**", "**/internal/turn/**", "**/internal/rpc/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/store
        feature:
          list-mode: lax
          files: ["**/internal/feature/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
        safety:
          list-mode: lax
          files: ["**/internal/safety/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
        data:
          list-mode: lax
          files: ["**/internal/data/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
        provider:
          list-mode: lax
          files: ["**/internal/provider/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/provider
        channel:
          list-mode: lax
          files: ["**/internal/channel/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety/policy
            - github.com/chela-agent/chela/internal/channel
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/channel$
            - github.com/chela-agent/chela/internal/engine
        machine:
          list-mode: lax
          files: ["**/internal/machine/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/data/home
            - github.com/chela-agent/chela/internal/machine
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/provider/drawing
            - github.com/chela-agent/chela/internal/provider/models
            - github.com/chela-agent/chela/internal/provider/wire
            - github.com/chela-agent/chela/internal/engine/choice
            - github.com/chela-agent/chela/internal/engine/outage
            - github.com/chela-agent/chela/internal/engine/outbox
            - github.com/chela-agent/chela/internal/machine
            - github.com/chela-agent/chela/internal/tools
        speech:
          list-mode: lax
          files: ["**/internal/speech/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/provider
            - github.com/chela-agent/chela/internal/tools/gate
            - github.com/chela-agent/chela/internal/speech
        automation:
          list-mode: lax
          files: ["**/internal/automation/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/engine/choice
            - github.com/chela-agent/chela/internal/engine/outbox
            - github.com/chela-agent/chela/internal/tools/gate
            - github.com/chela-agent/chela/internal/automation
        personal:
          list-mode: lax
          files: ["**/internal/personal/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/engine/outbox
            - github.com/chela-agent/chela/internal/engine/route
            - github.com/chela-agent/chela/internal/channel$
            - github.com/chela-agent/chela/internal/tools/gate
            - github.com/chela-agent/chela/internal/tools/handover
            - github.com/chela-agent/chela/internal/automation/schedule
            - github.com/chela-agent/chela/internal/personal
        extend:
          list-mode: lax
          files: ["**/internal/extend/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/engine/choice
            - github.com/chela-agent/chela/internal/channel$
            - github.com/chela-agent/chela/internal/tools/gate
            - github.com/chela-agent/chela/internal/extend
        gateway:
          list-mode: lax
          files: ["**/internal/gateway/**", "!$test"]
          deny: *inward
          allow:
            - github.com/chela-agent/chela/internal/base
            - github.com/chela-agent/chela/internal/chat
            - github.com/chela-agent/chela/internal/llm
            - github.com/chela-agent/chela/internal/tool$
            - github.com/chela-agent/chela/internal/turn
            - github.com/chela-agent/chela/internal/rpc
            - github.com/chela-agent/chela/internal/store
            - github.com/chela-agent/chela/internal/feature
            - github.com/chela-agent/chela/internal/safety
            - github.com/chela-agent/chela/internal/data
            - github.com/chela-agent/chela/internal/provider/models
            - github.com/chela-agent/chela/internal/channel$
            - github.com/chela-agent/chela/internal/engine
            - github.com/chela-agent/chela/internal/tools/gate
            - github.com/chela-agent/chela/internal/extend/mcp
            - github.com/chela-agent/chela/internal/machine
            - github.com/chela-agent/chela/internal/gateway
        config:
          files: ["**/internal/config/**", "!$test"]
          deny:
            - pkg: github.com/chela-agent/chela/internal/ops
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/app
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/cli
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/testkit
              desc: it is an outer layer
        ops:
          files: ["**/internal/ops/**", "!$test"]
          deny:
            - pkg: github.com/chela-agent/chela/internal/app
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/cli
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/testkit
              desc: it is an outer layer
        app:
          files: ["**/internal/app/**", "!$test"]
          deny:
            - pkg: github.com/chela-agent/chela/internal/cli
              desc: it is an outer layer
            - pkg: github.com/chela-agent/chela/internal/testkit
              desc: it is an outer layer
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/chela-agent/chela/internal/testkit
              desc: it is an outer layer
    errcheck:
      exclude-functions:
        # Closing what was only read, and printing to a terminal.
        - (io.Closer).Close
        - (*os.File).Close
        - (*os.Root).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/chela-agent/chela
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
