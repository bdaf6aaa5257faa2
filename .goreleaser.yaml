version: 2
project_name: agy-auto

# The go command stamps the tag and the commit, and nothing here adds a clock or a
# path, so one commit and one Go release always give the same bytes.
builds:
  - &static
    id: agy-auto
    main: ./cmd/agy-auto
    binary: agy-auto
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *static
    id: agy-conform
    main: ./cmd/agy-conform
    binary: agy-conform

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    builds_info: &stamp
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
    files:
      - { src: LICENSE, info: *stamp }
      - { src: README.md, info: *stamp }
      - { src: CHANGELOG.md, info: *stamp }
      - { src: "docs/*.md", info: *stamp }

checksum:
  name_template: checksums.txt

sboms:
  - artifacts: archive

changelog:
  use: git

release:
  draft: true
