#!/bin/sh
# Starts the build of mcpres for this machine. A bundle's manifest can choose by system, but not by processor.
set -eu

# A desktop app lacks the shell's PATH, where a kubeconfig's credential plugin, such as aws or kubelogin, is found.
PATH=${PATH:-/usr/bin:/bin}:/opt/homebrew/bin:/usr/local/bin:/snap/bin${HOME:+:$HOME/.local/bin:$HOME/.krew/bin:$HOME/google-cloud-sdk/bin}
export PATH

target=$(uname -sm | tr '[:upper:] ' '[:lower:]_' | sed 's/x86_64/amd64/; s/aarch64/arm64/')
program=${0%/*}/$target/mcpres
if [ ! -f "$program" ]; then
  echo "This bundle has no mcpres for $target." >&2
  exit 1
fi
# Not every client keeps the modes when it unpacks.
[ -x "$program" ] || chmod +x "$program"
exec "$program" "$@"
