# `make release` runs this, and sets CHELA_VERSION. It publishes nothing.
version: 2
project_name: chela

snapshot:
  version_template: "{{ .Env.CHELA_VERSION }}"

before:
  hooks:
    - go run ./scripts/notices THIRD-PARTY-NOTICES.txt

builds:
  - main: ./cmd/chela
    env: [CGO_ENABLED=0]
    # scripts/notices has the same targets.
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    tags: [goolm]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/chela-agent/chela/internal/base/version.release=v{{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, THIRD-PARTY-NOTICES.txt, README.md, CONTRIBUTING.md, docs]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Self-hosted AI assistant for your chat apps
    maintainer: Chela's maintainers
    license: Apache-2.0
    section: net
    recommends: [ca-certificates, libheif-examples]
    suggests: [chromium, git, nodejs]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/chela/copyright }
      - { src: THIRD-PARTY-NOTICES.txt, dst: /usr/share/doc/chela/THIRD-PARTY-NOTICES.txt }
      - { src: README.md, dst: /usr/share/doc/chela/README.md }
      - { src: docs, dst: /usr/share/doc/chela/docs, type: tree }
      - { src: deploy/deb/apparmor, dst: /usr/share/chela/apparmor }
    scripts:
      postinstall: deploy/deb/postinst
      preremove: deploy/deb/prerm

checksum:
  name_template: checksums.txt

changelog:
  disable: true
