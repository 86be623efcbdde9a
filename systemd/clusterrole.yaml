# All that a default snapshot reads from the Kubernetes API: get and list only, and no Secrets.
#
#   kubectl apply -f clusterrole.yaml
#
# It leaves out the kubelets' configuration. Choose one way to that:
#   - over SSH, with `kubelet_config: ssh`, which needs no further grant;
#   - clusterrole-nodes-configz.yaml, which is read-only, but needs a route to every kubelet;
#   - clusterrole-nodes-proxy.yaml, which works everywhere, but is not read-only.
#
# Each kind that you add under `kinds` in the config needs `list` here too.
apiVersion: v1
kind: Namespace
metadata:
  name: cprec
  labels:
    pod-security.kubernetes.io/enforce: restricted  # nothing is meant to run here
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cprec
  namespace: cprec
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cprec
rules:
  # The version, the kinds that are served, and the feature gates in force.
  - nonResourceURLs: [/version, /api, /api/*, /apis, /apis/*, /metrics]
    verbs: [get]
  # The cluster's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, resourcequotas]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list]
  # A rule for a kind that the cluster does not serve does no harm, and is there when an upgrade brings the kind.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas, prioritylevelconfigurations]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  # Which objects Argo CD and Flux manage. Nothing else is kept, but the grant also shows any values that are
  # written inline in these. Without the two rules, snapshots are still complete.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cprec
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cprec}
subjects:
  - {kind: ServiceAccount, name: cprec, namespace: cprec}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cprec
  namespace: kube-system
rules:
  # The control plane's mirror pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [aws-auth, coredns, kube-proxy, kube-proxy-config, kubeadm-config, kubelet-config]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cprec
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cprec}
subjects:
  - {kind: ServiceAccount, name: cprec, namespace: cprec}
