# All that cprec asks of GKE. Create the role, and grant it on each project:
#   gcloud iam roles create cprec --project PROJECT --file gke-role.yaml
# Only `cprec discover` needs container.clusters.list. With `kubernetes: true`, a cluster that is reached at its DNS
# endpoint needs container.clusters.connect as well.
title: cprec
description: Reads the configuration and the operations of GKE clusters.
stage: GA
includedPermissions:
  - container.clusters.get
  - container.clusters.list
  - container.operations.list
