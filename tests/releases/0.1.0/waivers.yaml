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
    until: "2027-01-29T02:31:54Z"
