# Deviations that were accepted. `cprec waive` adds to this file; edit it freely and keep it in Git.
waivers:
  - cluster: prod
    kind: reset
    subject: kube-apiserver/cp1
    setting: profiling
    value: true
    previous: false
    declared: null
    severity: medium
    reason: Load test
    owner: platform
    until: 2199-12-31
