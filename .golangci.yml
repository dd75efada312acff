version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable: [errcheck, govet, ineffassign, staticcheck, unused]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
