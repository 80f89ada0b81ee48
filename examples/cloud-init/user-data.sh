#!/bin/sh
# User data for a machine image that holds k3s and fluxpack. cloud-init runs it
# once, at first boot. Flux comes out of the cluster's own artifact, so the user
# data stays small and a new machine starts on the version that CI last pushed.
set -eu
export HOME="${HOME:-/root}" KUBECONFIG="${KUBECONFIG:-/etc/rancher/k3s/k3s.yaml}"
cd "$(mktemp -d)"

fluxpack pull "oci://${REGISTRY:-registry.example.com}/deploy/cluster:latest" cluster

tries=0
until kubectl get --raw /readyz; do
  tries=$((tries + 1))
  [ "$tries" -lt 60 ] || { echo "the API server is not ready" >&2; exit 1; }
  sleep 5
done

# The first pass cannot create the sync objects, whose CRDs it is installing.
kubectl apply --server-side -k cluster/flux-system || true
kubectl wait --for=condition=Established crd -l app.kubernetes.io/part-of=flux
kubectl apply --server-side --force-conflicts -k cluster/flux-system
