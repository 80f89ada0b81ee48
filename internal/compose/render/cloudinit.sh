#!/bin/sh
# Starts Flux on this machine's cluster. It is safe to run again.
namespace='@NAMESPACE@'
crds='@CRDS@'
secrets='@SECRETS@'
here=$(dirname "$0")
secrets_dir=${FLUX_BOOTSTRAP_SECRETS:-/run/flux-bootstrap}
deadline=$(($(date +%s) + ${FLUX_BOOTSTRAP_SECONDS:-600}))
# Flux takes over the fields of each manager whose name starts with kubectl.
manager=kubectl-bootstrap
export HOME="${HOME:-/root}" PATH="$PATH:/usr/local/bin:/opt/bin:/snap/bin:/var/lib/rancher/rke2/bin"

find_kubeconfig() {
  if [ -n "${KUBECONFIG:-}" ]; then
    [ -s "${KUBECONFIG%%:*}" ]
    return
  fi
  for file in /etc/rancher/k3s/k3s.yaml /etc/rancher/rke2/rke2.yaml /etc/kubernetes/admin.conf \
    /var/lib/k0s/pki/admin.conf /var/snap/microk8s/current/credentials/client.config "$HOME/.kube/config"; do
    if [ -s "$file" ]; then
      export KUBECONFIG="$file"
      return
    fi
  done
  return 1
}

find_kubectl() {
  for program in kubectl k3s k0s microk8s; do
    command -v "$program" >/dev/null && return
  done
  return 1
}

kube() {
  [ "$program" = kubectl ] || set -- kubectl "$@"
  "$program" "$@" --request-timeout=60s
}

bootstrap() {
  find_kubeconfig || { echo "Found no kubeconfig. Install Kubernetes first, or set KUBECONFIG."; return 1; }
  find_kubectl || { echo "Found no kubectl. Install it, or add its directory to PATH."; return 1; }
  kube get --raw /readyz >/dev/null || return

  # Applying again would undo an upgrade, so a Flux that has another owner is left alone.
  owners=$(kube get deployment kustomize-controller --namespace "$namespace" --ignore-not-found \
    --output 'jsonpath={.metadata.uid} {.metadata.managedFields[*].manager}') || return
  case " $owners " in
  *" kustomize-controller "*) echo "Flux manages itself already. Nothing was changed."; return ;;
  *" $manager "*) ;;
  *[!\ ]*) echo "Something else has installed Flux in $namespace. Nothing was changed."; return ;;
  esac

  kube apply --server-side --field-manager "$manager" --filename "$here/install.yaml" || return
  for file in "$secrets_dir"/*; do
    [ -f "$file" ] || continue
    # kubectl's errors may quote the file, and this output goes to logs and the console.
    kube apply --server-side --filename "$file" >/dev/null 2>&1 || { echo "kubectl cannot apply $file."; return 1; }
  done
  # shellcheck disable=SC2086
  kube wait --for condition=Established --timeout 60s crd $crds >/dev/null || return
  kube apply --server-side --field-manager "$manager" --filename "$here/sync.yaml" || return

  for secret in $secrets; do
    kube get secret --namespace "${secret%/*}" "${secret#*/}" --output name >/dev/null 2>&1 ||
      echo "Flux waits for the Secret $secret. Create it, and Flux carries on."
  done
  echo "Flux now installs the rest of itself. Follow it with: kubectl get kustomizations --namespace $namespace"
}

echo "Starting Flux as soon as the API server answers."
until output=$(bootstrap 2>&1); do
  if [ "$(date +%s)" -ge "$deadline" ]; then
    printf '%s\nFlux was not started. To try again, run: sh %s\n' "$output" "$0" >&2
    exit 1
  fi
  sleep 3
done
printf '%s\n' "$output"
