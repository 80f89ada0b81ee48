#!/usr/bin/env bash
# Installs pinned programs into a cache outside the checkout, and prints the
# directory that holds them. What is already there is left alone.
#
#   install.sh rig    bin/ and crds/ for the end-to-end tests
#   install.sh bench  the same without Flux's controllers, and with bin/flux and bin/helm, for the benchmark
#   install.sh sshd   bin/sshd for the tests of Git over SSH
#   install.sh gcs    bin/fake-gcs-server for the tests of gs:// buckets
#   install.sh azure  bin/azurite-blob for the tests of azblob:// buckets; needs Node
#   install.sh act    bin/act and bin/actionlint for the tests of the GitHub Action
#   install.sh gitlab bin/gitlab-ci-local and rsync for the tests of templates/; needs Node
#   install.sh gitea  bin/gitea for the tests of its container registry
#   install.sh buildah bin/buildah and busybox for the test of the Dockerfile
#   install.sh tofu   bin/tofu and providers/ for the tests of the Terraform examples
#   install.sh cloudinit  bin/cloud-init-schema for the tests of user data; needs Debian's python3
#   install.sh renovate  bin/renovate and its validator, with the Node that they need, for the tests of renovate/
#   install.sh lint   bin/golangci-lint
#   install.sh goreleaser  bin/goreleaser for the tests of a release
#
# Each directory is named after a hash of its pins, so checkouts with different
# pins share one cache. FLUXPACK_E2E_CACHE moves it; deleting it is always safe.
set -euo pipefail
shopt -s inherit_errexit

rig_packages=(
  cosign=3.0.4
  crane=0.21.6
  etcd=3.4.16
  kubernetes-client=1.34.3
  kubernetes-server=1.34.3
  kustomize=5.8.1
  seaweedfs=4.18
)
bench_packages=(flux=2.8.8 kubernetes-helm=4.2.0)
act_packages=(act=0.2.87 actionlint=1.7.12 shellcheck=0.10.0)
tofu_packages=(opentofu=1.11.5 terraform-provider-external=2.4.0 terraform-provider-local=2.9.0)
gitlab_packages=(rsync=3.4.1)
renovate_packages=(nodejs=24.16.0)
# The linter must be built with a Go at least as new as the one in go.mod.
lint_packages=(golangci-lint=2.12.2)

tools=$(cd "$(dirname "$0")/tools" && pwd)
cache=${FLUXPACK_E2E_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fluxpack-e2e}

die() {
  echo "install.sh: $*" >&2
  exit 1
}

# once NAME PINS FUNCTION [ARG...] prints the directory for NAME and PINS, after
# calling FUNCTION DIRECTORY ARG... unless an earlier call ran to its end.
once() {
  local name=$1 pins=$2 fill=$3 dir
  shift 3
  dir=$cache/$name-$(sha256sum <<<"$pins" | cut -c1-12)
  if [[ ! -e $dir/.complete ]]; then
    echo "Installing $name in $dir" >&2
    rm -rf "$dir"
    "$fill" "$dir" "$@" >&2
    touch "$dir/.complete"
  fi
  echo "$dir"
}

conda_packages() {
  local dir=$1
  shift
  command -v micromamba >/dev/null ||
    die "micromamba is needed to install $*. Put it on PATH and run this again."
  micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
}

# The package is unpacked, not installed: that needs no root, and Debian would
# start a registry service that listens on every interface.
debian_registry() {
  local dir=$1
  mkdir -p "$dir/bin"
  if ! command -v apt-get >/dev/null; then
    cp "$(command -v docker-registry)" "$dir/bin" ||
      die "without apt-get, a distribution registry must be on PATH as docker-registry."
    return
  fi
  cd "$dir"
  apt-get download -qq docker-registry ||
    { apt-get update -qq && apt-get download -qq docker-registry; } ||
    die "cannot download docker-registry. Run 'apt-get update' as root, then run this again."
  dpkg-deb --extract docker-registry_*.deb package
  mv package/usr/bin/docker-registry bin
  rm -r package docker-registry_*.deb
}

# Unpacked too, so that no service starts. Its other libraries come with
# openssh-client and the base system.
debian_sshd() {
  local dir=$1 deb
  mkdir -p "$dir/bin"
  if [[ -x /usr/sbin/sshd ]]; then
    ln -s /usr/sbin/sshd "$dir/bin"
    return
  fi
  cd "$dir"
  apt-get download -qq openssh-server libwrap0 ||
    { apt-get update -qq && apt-get download -qq openssh-server libwrap0; } ||
    die "cannot download openssh-server. Run 'apt-get update' as root, or install /usr/sbin/sshd."
  for deb in *.deb; do
    dpkg-deb --extract "$deb" package
    rm "$deb"
  done
  printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
    "$(dirname "$(find "$dir" -name libwrap.so.0)")" "$dir/package/usr/sbin/sshd" >bin/sshd
  chmod +x bin/sshd
}

sshd() {
  # Started by root, sshd insists on the account and the directory that its
  # package makes for dropping privileges.
  if ((EUID == 0)); then
    mkdir -p -m 755 /run/sshd
    id sshd &>/dev/null || useradd --system --home-dir /run/sshd --shell /usr/sbin/nologin sshd
  fi
  once sshd "$(cat /etc/os-release)" debian_sshd
}

flux_controller() {
  local dir=$1 name=$2 module=github.com/fluxcd/$2
  mkdir -p "$dir/bin" "$dir/crds"
  cd "$tools/$name"
  CGO_ENABLED=0 go build -o "$dir/bin/$name" "$module"
  install -m 644 "$(go list -m -f '{{.Dir}}' "$module")"/config/crd/bases/*.yaml "$dir/crds"
}

fake_gcs_server() {
  CGO_ENABLED=0 go -C "$tools/fake-gcs-server" build -o "$1/bin/fake-gcs-server" github.com/fsouza/fake-gcs-server
}

azurite() {
  local dir=$1
  mkdir -p "$dir/bin"
  cp "$tools"/azurite/package{,-lock}.json "$dir"
  npm ci --prefix "$dir" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  ln -s ../node_modules/.bin/azurite-blob "$dir/bin"
}

gitlab_ci_local() {
  local dir=$1
  conda_packages "$dir/rsync" "${gitlab_packages[@]}"
  mkdir -p "$dir/bin"
  cp "$tools"/gitlab-ci-local/package{,-lock}.json "$dir"
  npm ci --prefix "$dir" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  ln -s ../node_modules/.bin/gitlab-ci-local ../rsync/bin/rsync "$dir/bin"
}

renovate() {
  local dir=$1
  conda_packages "$dir/node" "${renovate_packages[@]}"
  mkdir -p "$dir/bin"
  cp "$tools"/renovate/package{,-lock}.json "$dir"
  PATH=$dir/node/bin:$PATH npm ci --prefix "$dir" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  ln -s ../node_modules/.bin/renovate{,-config-validator} ../node/bin/node "$dir/bin"
}

# buildah is installed, not unpacked: it starts itself again with an empty
# environment, and would not find unpacked libraries. It brings no service.
debian_buildah() {
  local dir=$1
  mkdir -p "$dir/bin"
  cd "$dir"
  apt-get download -qq busybox-static ||
    { apt-get update -qq && apt-get download -qq busybox-static; } ||
    die "cannot download busybox-static. Run 'apt-get update' as root, then run this again."
  dpkg-deb --extract busybox-static_*.deb package
  mv "$(find package -type f -path '*/bin/busybox')" bin
  rm -r package busybox-static_*.deb
  command -v buildah >/dev/null || apt-get install -qq --yes --no-install-recommends buildah ||
    die "cannot install buildah. Install it as root, then run this again."
  ln -s "$(command -v buildah)" bin
}

# The providers are packaged for Terraform, and OpenTofu looks for them under its own registry's name.
opentofu() {
  local dir=$1
  conda_packages "$dir" "${tofu_packages[@]}"
  mkdir -p "$dir/providers/registry.opentofu.org"
  cp -rL "$(find "$dir" -type d -path '*/registry.terraform.io/hashicorp')" "$dir/providers/registry.opentofu.org"
}

# Unpacked, with the Python libraries that this machine lacks, so that no service starts.
# The program calls the schema check alone: cloud-init's commands may look for a cloud.
debian_cloud_init() {
  local dir=$1 deb libraries
  [[ -x /usr/bin/python3 ]] || die "cloud-init's schema check needs /usr/bin/python3. Install python3, then run this again."
  mkdir -p "$dir/bin"
  cd "$dir"
  apt-get download -qq cloud-init ||
    { apt-get update -qq && apt-get download -qq cloud-init; } ||
    die "cannot download cloud-init. Run 'apt-get update' as root, then run this again."
  libraries=$(apt-get install --simulate --no-install-recommends cloud-init | awk '$1 == "Inst" && $2 ~ /^python3-/ {print $2}')
  xargs -r apt-get download -qq <<<"$libraries"
  for deb in *.deb; do
    dpkg-deb --extract "$deb" package
    rm "$deb"
  done
  cat >bin/cloud-init-schema <<'PYTHON'
#!/usr/bin/python3 -I
import pathlib, sys
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "package/usr/lib/python3/dist-packages"))
import jsonschema  # Without it, cloud-init would accept everything.
from cloudinit.config import schema
schema.validate_cloudconfig_file(sys.argv[1], schema.get_schema())
PYTHON
  chmod +x bin/cloud-init-schema
}

link_parts() {
  local dir=$1 part
  shift
  mkdir -p "$dir/bin" "$dir/crds"
  for part; do
    ln -s "$part"/bin/* "$dir/bin"
    [[ ! -d $part/crds ]] || find "$part/crds" -mindepth 1 -exec ln -s -t "$dir/crds" {} +
  done
}

# rig CONTROLLER... gathers the servers and tools, and these controllers of Flux.
rig() {
  local parts=() name
  parts+=("$(once programs "${rig_packages[*]}" conda_packages "${rig_packages[@]}")")
  parts+=("$(once registry "$(cat /etc/os-release)" debian_registry)")
  for name; do
    parts+=("$(once "$name" "$(cat "$tools/$name"/go.{mod,sum})" flux_controller "$name")")
  done
  once rig "${parts[*]}" link_parts "${parts[@]}"
}

bench() {
  local parts=()
  parts+=("$(rig)")
  parts+=("$(once peers "${bench_packages[*]}" conda_packages "${bench_packages[@]}")")
  once bench "${parts[*]}" link_parts "${parts[@]}"
}

mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
exec 9>"$cache/lock"
flock 9

case ${1:-} in
rig) rig source-controller kustomize-controller helm-controller ;;
bench) bench ;;
sshd) sshd ;;
gcs) once fake-gcs-server "$(cat "$tools"/fake-gcs-server/go.{mod,sum})" fake_gcs_server ;;
azure) once azurite "$(cat "$tools/azurite/package-lock.json")" azurite ;;
goreleaser) once goreleaser 2.11.2 conda_packages goreleaser=2.11.2 ;;
act) once act "${act_packages[*]}" conda_packages "${act_packages[@]}" ;;
gitlab) once gitlab-ci-local "${gitlab_packages[*]} $(cat "$tools/gitlab-ci-local/package-lock.json")" gitlab_ci_local ;;
renovate) once renovate "${renovate_packages[*]} $(cat "$tools/renovate/package-lock.json")" renovate ;;
gitea) once gitea 1.25.5 conda_packages gitea=1.25.5 ;;
buildah) once buildah "$(cat /etc/os-release)" debian_buildah ;;
tofu) once tofu "${tofu_packages[*]}" opentofu ;;
cloudinit) once cloud-init "$(cat /etc/os-release)" debian_cloud_init ;;
lint) once lint "${lint_packages[*]}" conda_packages "${lint_packages[@]}" ;;
*) die "usage: install.sh rig|bench|goreleaser|sshd|gcs|azure|gitlab|gitea|buildah|act|tofu|cloudinit|renovate|lint" ;;
esac
