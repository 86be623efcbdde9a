# Kubernetes' own resources by API group, as a 1.33 API server lists them, and those that only authorizers or other
# versions know. `also` is kubectl's short names, and `sub` the subresources.
# Where two groups have one name, the bare name means the first.
"":
  bindings: {}
  componentstatuses: {cluster: true, also: cs}
  configmaps: {also: cm}
  endpoints: {also: ep}
  events: {also: ev}
  groups: {cluster: true}
  limitranges: {also: limits}
  namespaces: {cluster: true, also: ns, sub: finalize status}
  nodes: {cluster: true, also: "no", sub: checkpoint configz healthz log metrics pods proxy spec stats status}
  persistentvolumeclaims: {also: pvc, sub: status}
  persistentvolumes: {cluster: true, also: pv, sub: status}
  pods: {also: po, sub: attach binding ephemeralcontainers eviction exec log portforward proxy resize status}
  podtemplates: {}
  replicationcontrollers: {also: rc, sub: scale status}
  resourcequotas: {also: quota, sub: status}
  secrets: {}
  serviceaccounts: {also: sa, sub: token}
  services: {also: svc, sub: proxy status}
  users: {cluster: true}
admissionregistration.k8s.io:
  mutatingadmissionpolicies: {cluster: true}
  mutatingadmissionpolicybindings: {cluster: true}
  mutatingwebhookconfigurations: {cluster: true}
  validatingadmissionpolicies: {cluster: true, sub: status}
  validatingadmissionpolicybindings: {cluster: true}
  validatingwebhookconfigurations: {cluster: true}
apiextensions.k8s.io:
  customresourcedefinitions: {cluster: true, also: crd crds, sub: status}
apiregistration.k8s.io:
  apiservices: {cluster: true, sub: status}
apps:
  controllerrevisions: {}
  daemonsets: {also: ds, sub: status}
  deployments: {also: deploy, sub: rollback scale status}
  replicasets: {also: rs, sub: scale status}
  statefulsets: {also: sts, sub: scale status}
authentication.k8s.io:
  selfsubjectreviews: {cluster: true}
  tokenreviews: {cluster: true}
  uids: {cluster: true}
  userextras: {cluster: true, sub: scopes}
authorization.k8s.io:
  localsubjectaccessreviews: {}
  selfsubjectaccessreviews: {cluster: true}
  selfsubjectrulesreviews: {cluster: true}
  subjectaccessreviews: {cluster: true}
autoscaling:
  horizontalpodautoscalers: {also: hpa, sub: status}
batch:
  cronjobs: {also: cj, sub: status}
  jobs: {sub: status}
certificates.k8s.io:
  certificatesigningrequests: {cluster: true, also: csr, sub: approval nodeclient selfnodeclient status}
  clustertrustbundles: {cluster: true}
  podcertificaterequests: {sub: status}
  signers: {cluster: true}
coordination.k8s.io:
  leasecandidates: {}
  leases: {}
discovery.k8s.io:
  endpointslices: {}
events.k8s.io:
  events: {also: ev}
flowcontrol.apiserver.k8s.io:
  flowschemas: {cluster: true, sub: status}
  prioritylevelconfigurations: {cluster: true, sub: status}
metrics.k8s.io:
  nodes: {cluster: true}
  pods: {}
networking.k8s.io:
  ingressclasses: {cluster: true}
  ingresses: {also: ing, sub: status}
  ipaddresses: {cluster: true, also: ip}
  networkpolicies: {also: netpol}
  servicecidrs: {cluster: true, sub: status}
node.k8s.io:
  runtimeclasses: {cluster: true}
policy:
  poddisruptionbudgets: {also: pdb, sub: status}
rbac.authorization.k8s.io:
  clusterrolebindings: {cluster: true}
  clusterroles: {cluster: true}
  rolebindings: {}
  roles: {}
resource.k8s.io:
  deviceclasses: {cluster: true}
  resourceclaims: {sub: status}
  resourceclaimtemplates: {}
  resourceslices: {cluster: true}
scheduling.k8s.io:
  priorityclasses: {cluster: true, also: pc}
storage.k8s.io:
  csidrivers: {cluster: true}
  csinodes: {cluster: true}
  csistoragecapacities: {}
  storageclasses: {cluster: true, also: sc}
  volumeattachments: {cluster: true, sub: status}
  volumeattributesclasses: {cluster: true, also: vac}
