# The main package, for nfpm. dist.sh fills dist/stage.
name: natron
arch: ${GOARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: 1
section: admin
maintainer: The natron project
homepage: https://github.com/natron/natron
license: Apache-2.0
description: |-
  Engine that turns events into runs
  A webhook or a message matches a rule, and the rule starts a runbook, on the
  master or across a fleet. It also runs SaltStack's reactor, orchestration and
  state files. This package has the master, the minion and the relay.
recommends: [ca-certificates]
rpm:
  buildhost: localhost
scripts:
  postinstall: packaging/scripts/postinstall
  preremove: packaging/scripts/preremove
  postremove: packaging/scripts/postremove
contents:
  - {src: dist/stage/natron/bin/natron, dst: /usr/bin/natron}
  - {src: packaging/systemd/*.service, dst: /usr/lib/systemd/system/, file_info: {mode: 0644}}
  # Empty: a file here would hide /etc/salt from Salt's names, and would be the package's to replace or purge.
  - {dst: /etc/natron, type: dir, file_info: {mode: 0755}}
  - {src: packaging/needrestart.conf, dst: /etc/needrestart/conf.d/natron.conf, type: config, packager: deb, file_info: {mode: 0644}}
  - {src: dist/stage/natron/share/doc/natron, dst: /usr/share/doc/natron, type: tree}
  - {src: dist/stage/natron/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/stage/natron/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: dist/stage/natron/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: dist/stage/natron/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: dist/stage/natron/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
