# Stages a release of site/ below TARGET, waits for a person, switches to it,
# and switches back if it turns out to be broken.
#
#   titan dev examples/deploy/workflow.yaml --param TARGET=/tmp/www
name: deploy
project: true
params:
  TARGET: null # required: an absolute path on the worker
concurrency: {key: deploy} # one deploy at a time
defaults:
  requirement: web # give this tag to the one worker that holds TARGET
  timeout: 5m
jobs:
  - id: stage
    command: |
      set -e
      release="$TARGET/releases/$TITAN_RUN"
      mkdir -p "$release"
      cp -R site/. "$release"
      echo "release=$release" >> "$TITAN_OUTPUT"
      echo "previous=$(readlink "$TARGET/current" || true)" >> "$TITAN_OUTPUT"
      echo "staged $release"

  - id: go-live
    type: gate
    depends_on: stage
    message: Switch the site to the staged release?
    timeout: 4h

  - id: switch
    depends_on: go-live
    inputs: {RELEASE: stage.release}
    command: ln -sfn "$RELEASE" "$TARGET/current"

  - id: verify
    depends_on: switch
    command: grep '<h1>' "$TARGET/current/index.html"

  - id: roll-back
    depends_on: verify
    when: failure
    inputs: {PREVIOUS: stage.previous}
    command: |
      set -e
      if [ -n "$PREVIOUS" ]; then ln -sfn "$PREVIOUS" "$TARGET/current"; else rm "$TARGET/current"; fi
      echo "rolled back to ${PREVIOUS:-nothing}"
