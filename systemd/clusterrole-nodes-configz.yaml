# Optional, beside clusterrole.yaml: reads /configz from each kubelet itself (`kubelet_config: direct`).
#
# This is read-only, and opens nothing else of the kubelet's API. It needs:
#   - kubelets of 1.33 or later, or of 1.32 with the feature gate KubeletFineGrainedAuthz;
#   - a route from the recorder to port 10250 of every node;
#   - serving certificates from the cluster's CA, or `kubelet_ca`. kubeadm's kubelets sign their own: pin those.
#
# It does not help through the API server, which always asks for nodes/proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cprec-nodes-configz
rules:
  - apiGroups: [""]
    resources: [nodes/configz]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cprec-nodes-configz
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cprec-nodes-configz}
subjects:
  - {kind: ServiceAccount, name: cprec, namespace: cprec}
