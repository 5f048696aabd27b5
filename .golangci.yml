version: "2"
run:
  tests: true
  build-tags: [twohosts, slurm]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
