# Optional, beside clusterrole.yaml: reads each kubelet's /configz through the API server (`kubelet_config: proxy`).
#
# THIS IS NOT READ-ONLY. `get nodes/proxy` opens the kubelet's whole API, where a WebSocket that runs a command in
# a container starts with a GET. Whoever holds the credential can therefore run commands in every pod, the control
# plane's included, and become cluster-admin. Sent straight to a kubelet, none of that is in the audit log.
#
# cprec only ever asks for /configz, but RBAC cannot hold the grant to that. Prefer `kubelet_config: ssh` or
# clusterrole-nodes-configz.yaml. If you apply this, guard the recorder's kubeconfig as you do an admin's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cprec-nodes-proxy
rules:
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cprec-nodes-proxy
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cprec-nodes-proxy}
subjects:
  - {kind: ServiceAccount, name: cprec, namespace: cprec}
