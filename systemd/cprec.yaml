# The config of cprec. `cprec doctor` tries it, and `systemctl reload cprec` puts it in force for the service.
# To switch an example on, remove the # before it. Relative paths start from this file's folder.

# The service can write only in /var/lib/cprec. By default, the record is in the user's data folder, and the waivers
# are beside this file.
database: /var/lib/cprec/history.db
waivers: /var/lib/cprec/waivers.yaml

# How often each cluster is recorded. Time without the snapshots that this asks for is reported as a gap.
interval: 5m

# The daemon prunes what is older than this. By default it keeps everything.
#retention: 400d

#daemon:
#  concurrency: 8                # clusters at once
#  jitter: 30s                   # the most that a snapshot is put off, to spread the load
#  listen: 127.0.0.1:9753        # for /metrics and /healthz; or `off`
#  log_format: text              # or json

# Without a route, findings reach only the log and the metrics.
#alerts:
#  routes:
#    - webhook: https://tracker.example.com/hooks/cprec
#  heartbeat: https://switch.example.com/ping/cprec    # a dead-man's switch

# Signed notes of where each history has got to. Kept off this host, they expose a record that was rewritten.
#checkpoints:
#  every: 1h
#  webhook: {file: /etc/cprec/checkpoint-url}    # or `file` or `folder`, where the unit may write
#signing_key: /var/lib/cprec/history.db.signing-key    # it is made when first needed

# Controls of your own, beside the shipped ones.
#controls: [controls.yaml]

# Who answers for a finding, by its subject. The first match counts.
#owners: {"NetworkPolicy/*": network, "*": platform}

# For every cluster; {name} is its name.
#defaults:
#  timeout: 30s                  # for each source
#  declared: ["clusters/{name}/"]    # your code: kubeadm configs, manifests, charts, Terraform
#  governs: [ClusterRoleBinding, NetworkPolicy]    # kinds in which an undeclared object is a finding

clusters:
  - name: prod
    kubeconfig: /etc/cprec/prod.kubeconfig
    #labels: {env: production}
    # SSH adds what the next restart will load, and the files that flags point to.
    #ssh: {user: cprec, sudo: true}
    #kubelet_config: ssh         # or direct, proxy or off; by default, whichever is permitted
    #cron: "*/10 * * * *"        # in UTC, in place of the interval
    # Audit logs name who made each change. With `trusted_actors`, a write by anyone else is a finding.
    #audit: {ssh: [/var/log/kubernetes/audit.log]}
    #trusted_actors: ["system:serviceaccount:argocd:*", "group:platform"]

  # Managed clusters are read from their provider. `cprec discover` lists them in this form.
  #- name: shop
  #  eks: {name: shop, region: eu-west-1, kubernetes: true}
  #  audit: {cloudtrail: true, cloudwatch: true}
  #- name: data
  #  gke: {project: acme, location: europe-west1, name: data, kubernetes: true}
  #  audit: {cloud_logging: true}
  #- name: corp
  #  aks: {subscription: 00000000-0000-0000-0000-000000000000, resource_group: corp, name: corp}
  #  audit: {activity_log: true}
