#!/usr/bin/env bash
# Prints a name for the commit that the Action compares with, or nothing if that cannot be had. It fetches a commit that
# the checkout lacks, as actions/checkout gets only one. That is left to git, which has the job's login.
#
# FLUXPACK_INPUT_BASE names the commit. Without it, PULL_BASE and PULL_HEAD are those of the pull request's event.
set -uo pipefail
export GIT_TERMINAL_PROMPT=0
# git's messages can quote an address with its token.
exec 2>/dev/null

dir=${FLUXPACK_INPUT_PATH:-${FLUXPACK_INPUT_CONFIG:-.}}
[[ -d $dir ]] || dir=$(dirname -- "$dir")
cd -- "$dir" || exit 0

commit_of() { git rev-parse --quiet --verify --end-of-options "$1^{commit}"; }

rev=${FLUXPACK_INPUT_BASE:-}
if [[ -z $rev ]]; then
  rev=${PULL_BASE:-}
  # GitHub checks out a merge with the target branch, which may have moved on since the event's base.
  read -r first second more < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')
  if [[ -n $rev && -n $second && -z $more && $second == "${PULL_HEAD:-}" ]]; then
    rev=$first
  fi
fi

# In a refspec, ':' and '*' would name a ref to write, or many refs.
if [[ -z $rev || $rev == *[:*]* ]] || commit_of "$rev"; then
  exit 0
fi
start=${rev%%[~^]*}
suffix=${rev#"$start"}
options=(--quiet --no-tags --no-recurse-submodules)
if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
  if [[ -z $suffix ]]; then options+=(--depth=1); else options+=(--unshallow); fi
fi
git fetch "${options[@]}" -- origin "$(commit_of "$start" || echo "${start#origin/}")" && commit_of "FETCH_HEAD$suffix"
exit 0
