# Paths are relative to the top of the repository. dist.sh sets the variables.
name: titan
version: ${DEB_VERSION}
version_schema: none
arch: ${DEB_ARCH}
platform: linux
section: admin
priority: optional
maintainer: The Titan project
homepage: https://github.com/titan/titan
description: |
  Replicated job orchestrator
  Titan runs graphs of commands, and cron schedules, on a fleet of machines.
depends: [passwd]
recommends: [ca-certificates]
scripts:
  postinstall: deploy/package/postinstall.sh
  preremove: deploy/package/preremove.sh
contents:
  - {src: "${STAGE}/titan", dst: /usr/bin/titan, expand: true, file_info: {mode: 0755}}
  - {src: "${STAGE}/completion/titan.bash", dst: /usr/share/bash-completion/completions/titan, expand: true}
  - {src: "${STAGE}/completion/titan.zsh", dst: /usr/share/zsh/vendor-completions/_titan, expand: true}
  - {src: "${STAGE}/completion/titan.fish", dst: /usr/share/fish/vendor_completions.d/titan.fish, expand: true}
  - {src: deploy/systemd/*.service, dst: /lib/systemd/system/}
  - {src: deploy/systemd/*.env, dst: /etc/titan/, type: config|noreplace}
  - {src: "${STAGE}/README.md", dst: /usr/share/doc/titan/README.md, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/titan/docs, type: tree, expand: true}
  - {src: "${STAGE}/examples", dst: /usr/share/doc/titan/examples, type: tree, expand: true}
  - {src: "${STAGE}/deploy", dst: /usr/share/doc/titan/deploy, type: tree, expand: true}
