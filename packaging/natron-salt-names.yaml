# Salt's command names, for nfpm. They are apart so that the main package installs beside Salt.
name: natron-salt-names
arch: all
version: ${PACKAGE_VERSION}
version_schema: none
release: 1
section: admin
maintainer: The natron project
homepage: https://github.com/natron/natron
license: Apache-2.0
description: |-
  Salt's command names for natron
  Links such as salt, salt-call and salt-key, through which natron acts as that
  command. Install it in place of Salt.
depends: [natron]
overrides:
  deb:
    conflicts: [salt-common, salt-master, salt-minion, salt-syndic]
  rpm:
    conflicts: [salt, salt-master, salt-minion, salt-syndic]
rpm:
  buildhost: localhost
contents:
  - {src: dist/stage/salt-names/bin, dst: /usr/bin, type: tree}
  - {src: dist/stage/salt-names/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/stage/salt-names/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: dist/stage/salt-names/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: dist/stage/salt-names/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: dist/stage/salt-names/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
