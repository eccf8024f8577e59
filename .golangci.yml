version: "2"

run:
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and the benchmark run programs, write files and hold made-up credentials.
      - path: (_test\.go$|^e2e/|^bench/)
        linters: [gosec]

  settings:
    gocyclo:
      min-complexity: 20
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # flags every integer conversion
        - G304 # a command opens the files that its user names
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true

    # Imports point down only: cmd, server, handlers, gateway, auth, echo, dispatch,
    # alerts, models, and then the leaves. Each rule names who may import a package.
    # Tests are exempt.
    depguard:
      rules:
        product:
          files: ["$all", "!$test", "!${base-path}/e2e/**", "!${base-path}/bench/**"]
          deny:
            - {pkg: github.com/waggle/waggle/e2e, desc: the rig is for tests and the benchmark}
        server:
          files: ["$all", "!$test", "!${base-path}/{cmd,server}/**"]
          deny: [{pkg: github.com/waggle/waggle/server, desc: imports point down}]
        handlers:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers}/**"]
          deny: [{pkg: github.com/waggle/waggle/handlers, desc: imports point down}]
        gateway:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway}/**"]
          deny: [{pkg: github.com/waggle/waggle/internal/gateway, desc: imports point down}]
        auth:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway,auth}/**"]
          deny: [{pkg: github.com/waggle/waggle/auth, desc: imports point down}]
        echo:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway,auth,echo}/**"]
          deny: [{pkg: github.com/waggle/waggle/echo, desc: imports point down}]
        dispatch:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway,auth,echo,dispatch}/**"]
          deny: [{pkg: github.com/waggle/waggle/dispatch, desc: imports point down}]
        alerts:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway,auth,echo,dispatch,internal/retention,internal/eventlog,internal/alerts}/**"]
          deny: [{pkg: github.com/waggle/waggle/internal/alerts, desc: imports point down}]
        models:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers,internal/gateway,auth,echo,dispatch,internal/retention,internal/eventlog,internal/alerts,internal/outbox,models}/**"]
          deny: [{pkg: github.com/waggle/waggle/models, desc: imports point down}]
        gin:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,handlers}/**"]
          deny: [{pkg: github.com/gin-gonic, desc: Gin stays in handlers}]
        gorm:
          files: ["$all", "!$test", "!${base-path}/{cmd,server,models}/**"]
          deny: [{pkg: gorm.io, desc: all SQL is in models}]
        fasthttp:
          files: ["$all", "!$test", "!${base-path}/{internal/egress,bench}/**"]
          deny: [{pkg: github.com/valyala/fasthttp, desc: only egress calls users' URLs}]
        leaves:
          list-mode: lax
          allow: [github.com/waggle/waggle/internal/spelling, github.com/waggle/waggle/internal/shape]
          files: ["${base-path}/{internal/egress,internal/metrics,wire,internal/filter,internal/shape,internal/spelling,internal/quota,api}/**", "!$test"]
          deny: [{pkg: github.com/waggle/waggle, desc: a leaf imports nothing of waggle's but spelling and shape}]
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "!$test"]
          allow: [github.com/waggle/waggle/api, github.com/waggle/waggle/wire, github.com/waggle/waggle/internal/environment]
          deny: [{pkg: github.com/waggle/waggle, desc: the client stands on api and wire and on no part of the server}]
        storage:
          list-mode: lax
          files: ["${base-path}/models/**", "!$test"]
          allow: [github.com/waggle/waggle/api, github.com/waggle/waggle/internal/filter, github.com/waggle/waggle/internal/fresh, github.com/waggle/waggle/internal/wait, github.com/waggle/waggle/internal/shape, github.com/waggle/waggle/internal/metrics, github.com/waggle/waggle/models, github.com/waggle/waggle/wire]
          deny: [{pkg: github.com/waggle/waggle, desc: models stores and neither signs nor sends}]
