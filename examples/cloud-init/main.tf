# The user data of a machine that starts Flux from the artifact of fluxpack.yaml.
# fluxpack must be on the PATH here, but not on the machine.
terraform {
  required_providers {
    external = { source = "hashicorp/external", version = "~> 2.3" }
    local    = { source = "hashicorp/local", version = "~> 2.5" }
  }
}

variable "first_commands" {
  description = "Shell commands that run before Flux starts: to install Kubernetes, or to fetch a pull Secret."
  type        = list(string)
  default     = []
}

data "external" "flux" {
  program     = ["fluxpack", "render", "bootstrap", "cluster", "-o", "terraform"]
  working_dir = path.module

  lifecycle {
    postcondition {
      condition     = contains(keys(self.result), "user_data")
      error_message = lookup(self.result, "user_data_error", "This fluxpack prints no user data.")
    }
  }
}

locals {
  flux      = yamldecode(data.external.flux.result.user_data)
  commands  = concat(var.first_commands, local.flux.runcmd)
  user_data = "#cloud-config\n${yamlencode(merge(local.flux, { runcmd = local.commands }))}"
}

# This file stands in for your machine. On EC2, that would be:
#
#   resource "aws_instance" "server" {
#     # ...
#     user_data = local.user_data
#     lifecycle { ignore_changes = [user_data] } # after the first boot, Flux upgrades itself
#   }
resource "local_file" "user_data" {
  filename        = "${path.root}/user-data.yaml"
  content         = local.user_data
  file_permission = "0644"
}
