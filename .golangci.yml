version: "2"
run:
  build-tags: [goolm]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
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
