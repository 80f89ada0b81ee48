#!/usr/bin/env bash
# Finds, downloads or builds fluxpack, and writes its path to the step output
# "binary" and, if asked, to the job's PATH.
# It runs in Git Bash on Windows and in the Bash 3.2 of macOS too.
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

# add_to_path FILE gives later steps a copy, since FILE may have another name,
# or neighbours that do not belong on PATH.
add_to_path() {
  local dir
  dir=$(mktemp -d "$temp/fluxpack-bin.XXXXXX")
  cp "$1" "$dir/$program" || die "Cannot copy fluxpack to $dir. Make room on the runner's disk."
  [[ $RUNNER_OS != Windows ]] || dir=$(cygpath --windows -- "$dir")
  printf '%s\n' "$dir" >>"$GITHUB_PATH"
}

use() {
  [[ $on_path != true ]] || add_to_path "$1"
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

# download URL FILE [OPTION...]
download() {
  curl --fail --silent --show-error --location --proto-redir =https \
    --retry 3 --connect-timeout 20 --max-time 600 --output "$2" --url "$1" "${@:3}"
}

# from_web VERSION NAME FILE gets a file of a release with no credentials.
from_web() {
  local releases=${FLUXPACK_RELEASES_URL:-$GITHUB_SERVER_URL/$FLUXPACK_ACTION_REPOSITORY/releases}
  download "${releases%/}/download/v$1/$2" "$3"
}

# ask_api PATH FILE TYPE keeps the token out of the list of processes. curl
# drops the header when it is redirected to another host.
ask_api() {
  download "$GITHUB_API_URL/repos/$FLUXPACK_ACTION_REPOSITORY/releases/$1" "$2" \
    --header "Accept: $3" --header @- <<<"Authorization: Bearer ${FLUXPACK_INPUT_TOKEN//[[:space:]]/}"
}

# from_api VERSION NAME FILE is from_web for a server or repository that is private.
# Only the API takes a token.
from_api() {
  local id
  [[ -z ${FLUXPACK_RELEASES_URL:-} && -n ${FLUXPACK_INPUT_TOKEN:-} ]] || return 1
  ask_api "tags/v$1" "$3" application/vnd.github+json || return 1
  # A runner need not have jq. An asset's address, which ends in its number, comes before its name.
  id=$(awk -v RS=, -v name="\"name\":\"$2\"" '
    { gsub(/[ \t\r\n]/, "") }
    /"url":"[^"]*\/releases\/assets\/[0-9]+"$/ { n = split($0, parts, "/"); id = parts[n]; sub(/"/, "", id) }
    id != "" && index($0, name) == 1 { print id; exit }' "$3")
  [[ -n $id ]] && ask_api "assets/$id" "$3" application/octet-stream
}

# fetch web|api VERSION NAME FILE
fetch() {
  if [[ $1 == web ]]; then from_web "${@:2}"; else from_api "${@:2}"; fi
}

# fetch_release web|api VERSION DIRECTORY ARCHIVE CHECKSUMS gets both files.
fetch_release() {
  fetch "$1" "$2" "$5" "$3/$5" || return 1
  # A private Enterprise Server redirects to its login page, which is a success to curl.
  if ! awk 'length($1) == 64 && $1 ~ /^[0-9a-f]+$/ { found = 1 } END { exit !found }' "$3/$5"; then
    echo "The server sent something else for $5, such as its login page."
    return 1
  fi
  fetch "$1" "$2" "$4" "$3/$4"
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
    fetch_release web "$version" "$work" "$archive" "$checksums" ||
      fetch_release api "$version" "$work" "$archive" "$checksums" || return 0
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
on_path=${FLUXPACK_INPUT_ADD_TO_PATH:-false}
[[ $on_path == true || $on_path == false ]] || die "The input add-to-path cannot be $on_path. Write true or false."
[[ ! ${FLUXPACK_INPUT_COMMAND:-} =~ ^[[:space:]]*none[[:space:]]*$ ]] || on_path=true

if [[ -n ${FLUXPACK_INPUT_BINARY:-} ]]; then
  use_given "$FLUXPACK_INPUT_BINARY"
elif [[ -n $wanted ]]; then
  [[ $wanted =~ ^v?$release$ ]] || die "The input version cannot be $wanted. Name one release in full, such as 1.2.3."
  use_release "${wanted#v}"
  # A build would be some other version than the one asked for.
  die "Cannot download fluxpack $wanted for $RUNNER_OS $RUNNER_ARCH. Check that the release exists and that token can read it, or leave out version to build the action's checkout."
elif [[ $ref =~ ^v$release$ ]]; then
  use_release "${ref#v}"
  annotate warning "Cannot download fluxpack $ref for $RUNNER_OS $RUNNER_ARCH, so it is built from the same tag."
fi
use_build
