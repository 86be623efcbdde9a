database: history.db
owners:
  '*': platform
alerts:
  after: 0s
  routes:
  - name: told
    webhook:
      env: HOOK
  - name: waiting
    webhook:
      env: HOOK
clusters:
- name: prod
  kubeconfig: kubeconfig
  declared:
  - kubeadm.yaml
  audit:
    files:
    - audit.log
  trusted_actors:
  - argocd
  labels:
    env: production
- name: shop
  eks:
    name: shop
    region: eu-west-1
    profile: dummy
    endpoint: http://127.0.0.1:43259
