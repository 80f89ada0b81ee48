#!/usr/bin/env bash
# Finds, downloads or builds fluxpack, and writes its path to the step output
# "binary". It runs in Git Bash on Windows and in the Bash 3.2 of macOS too.
set -euo pipefail

# annotate LEVEL MESSAGE keeps the message on one line, where no part of an
# input can pass for a workflow command.
annotate() {
  local message=${2//'%'/%25}
  message=${message//$'\r'/%0D}
  printf '::%s title=fluxpack::%s\n' "$1" "${message//$'\n'/%0A}"
}

die() {
  annotate error "$1"
  exit 1
}

# local_path PATH prints an absolute path that has no drive letter, which tar
# would take for a host.
local_path() {
  if [[ $RUNNER_OS == Windows ]]; then
    cygpath --absolute --unix -- "$1"
  elif [[ $1 == /* ]]; then
    printf '%s\n' "$1"
  else
    printf '%s\n' "$PWD/$1"
  fi
}

use() {
  printf 'binary=%s\n' "$1" >>"$GITHUB_OUTPUT"
  exit 0
}

use_given() {
  local file
  file=$(local_path "$1")
  [[ $file != *[$'\r\n']* && -f $file && -x $file ]] ||
    die "The input binary names $1, which is not an executable file. Check the path; a downloaded workflow artifact needs chmod +x."
  use "$file"
}

# verify DIRECTORY ARCHIVE CHECKSUMS succeeds if the list has the archive's hash.
verify() {
  local hash=(sha256sum) want got
  command -v sha256sum >/dev/null || hash=(shasum -a 256)
  want=$(awk -v name="$2" '$2 == name { print $1 }' <"$1/$3")
  got=$("${hash[@]}" <"$1/$2")
  [[ -n $want && $want == "${got%% *}" ]]
}

download() {
  curl --fail --silent --show-error --location --proto-redir =https \
    --retry 3 --connect-timeout 20 --max-time 600 --output "$2" --url "$1"
}

# use_release VERSION returns only if the release cannot be downloaded.
use_release() {
  local version=$1 os arch format=tar.gz
  case $RUNNER_OS in
  Linux) os=linux ;;
  macOS) os=darwin ;;
  Windows) os=windows format=zip ;;
  *) return 0 ;;
  esac
  case $RUNNER_ARCH in
  X64) arch=amd64 ;;
  ARM64) arch=arm64 ;;
  *) return 0 ;;
  esac

  local archive=fluxpack_${version}_${os}_$arch.$format checksums=fluxpack_${version}_checksums.txt
  local releases=${FLUXPACK_RELEASES_URL:-$GITHUB_SERVER_URL/$FLUXPACK_ACTION_REPOSITORY/releases}
  local cache work file staged
  cache=$(local_path "${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}")/fluxpack/$version
  work=$(mktemp -d "$temp/fluxpack.XXXXXX")

  # The cache holds the release's own files, so that every use is verified.
  if [[ -f $cache/$archive && -f $cache/$checksums ]]; then
    cp "$cache/$archive" "$cache/$checksums" "$work"
    verify "$work" "$archive" "$checksums" ||
      die "The cached $archive does not match its checksum. Find out what changed it, then delete $cache."
    echo "Using fluxpack $version from the tool cache."
  else
    for file in "$checksums" "$archive"; do
      download "${releases%/}/download/v$version/$file" "$work/$file" || return 0
    done
    verify "$work" "$archive" "$checksums" ||
      die "The downloaded $archive does not match its checksum in $checksums, so it was not run. Check the release and any mirror or proxy."
    echo "Downloaded fluxpack $version and verified its checksum."
    # Jobs can share the cache, so each file appears whole or not at all.
    for file in "$checksums" "$archive"; do
      staged=$cache/${work##*/}
      if ! { mkdir -p "$cache" && cp "$work/$file" "$staged" && mv "$staged" "$cache/$file"; }; then
        annotate warning "Cannot write to $cache, so the next run downloads fluxpack again."
        break
      fi
    done
  fi

  if [[ $format == zip ]]; then
    unzip -q "$work/$archive" "$program" -d "$work"
  else
    tar -xzf "$work/$archive" -C "$work" "$program"
  fi || die "Cannot unpack $program from $archive."
  use "$work/$program"
}

use_build() {
  local checkout file=$temp/fluxpack-build/$program
  command -v go >/dev/null ||
    die "The action has to build fluxpack, but Go is not on PATH. Install Go in an earlier step, or set the input version or binary."
  checkout=$(cd -P "$(dirname "$(local_path "$0")")" && dirname "$PWD")
  echo "Building fluxpack from the action's checkout."
  # The job's own Go settings may be for another platform or workspace.
  (cd "$checkout" && unset GOOS GOARCH && GOWORK=off CGO_ENABLED=0 go build -o "$file" ./cmd/fluxpack) ||
    die "Cannot build fluxpack; Go's output is in the log. Install the Go version that go.mod names, or set the input version or binary."
  use "$file"
}

temp=$(local_path "$RUNNER_TEMP")
program=fluxpack
[[ $RUNNER_OS != Windows ]] || program=fluxpack.exe
release='[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?'
wanted=${FLUXPACK_INPUT_VERSION:-}
ref=${FLUXPACK_ACTION_REF:-}

if [[ -n ${FLUXPACK_INPUT_BINARY:-} ]]; then
  use_given "$FLUXPACK_INPUT_BINARY"
elif [[ -n $wanted ]]; then
  [[ $wanted =~ ^v?$release$ ]] || die "The input version cannot be $wanted. Name one release in full, such as 1.2.3."
  use_release "${wanted#v}"
  # A build would be some other version than the one asked for.
  die "Cannot download fluxpack $wanted for $RUNNER_OS $RUNNER_ARCH. Check that the release exists, or leave out version to build the action's checkout."
elif [[ $ref =~ ^v$release$ ]]; then
  use_release "${ref#v}"
  annotate warning "Cannot download fluxpack $ref for $RUNNER_OS $RUNNER_ARCH, so it is built from the same tag."
fi
use_build
