# What `audit: {cloud_logging: true}` needs beside gke-role.yaml. It can read every log of the project but the Data
# Access ones. Create the role, and grant it on each project:
#   gcloud iam roles create cprecAudit --project PROJECT --file gke-audit-role.yaml
title: cprec audit
description: Reads who changed GKE clusters.
stage: GA
includedPermissions:
  - logging.logEntries.list
