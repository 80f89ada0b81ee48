# Stand-ins for the flux_install and flux_sync data sources. They need fluxpack
# on the PATH, and neither a cluster nor access to the repository.
terraform {
  required_providers {
    external = { source = "hashicorp/external", version = "~> 2.3" }
    local    = { source = "hashicorp/local", version = "~> 2.5" }
  }
}

variable "url" {
  description = "The Git repository, OCI repository or bucket that the cluster follows."
  type        = string
}

variable "target_path" {
  type    = string
  default = "clusters/production"
}

variable "flux_version" {
  type    = string
  default = "v2.8.8"
}

variable "releases" {
  type    = string
  default = "https://github.com/fluxcd/flux2/releases"
}

data "external" "flux_install" {
  program = ["fluxpack", "render", "install", "-o", "terraform"]
  query = {
    version     = var.flux_version
    base_url    = var.releases
    target_path = var.target_path
  }
}

data "external" "flux_sync" {
  program = ["fluxpack", "render", "sync", "-o", "terraform"]
  query = {
    url         = var.url
    target_path = var.target_path
    secret_ref  = "flux-system"
  }
}

locals {
  install = data.external.flux_install.result
  sync    = data.external.flux_sync.result
}

resource "local_file" "flux" {
  for_each = {
    (local.install.path)        = local.install.content
    (local.sync.path)           = local.sync.content
    (local.sync.kustomize_path) = local.sync.kustomize_content
  }
  filename        = "${path.root}/${each.key}"
  content         = each.value
  file_permission = "0644"
}
