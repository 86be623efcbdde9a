# What EKS's access policies allow. No API gives this: it follows "Review access policy permissions" in the EKS User
# Guide, as it stood after the change of December 2024. A policy that the guide describes only in prose is left out, and
# so is unknown. `verbs` apply to the resources listed under each API group; `includes` adds another policy.
AmazonEKSClusterAdminPolicy:
  rules:
    - {verbs: "*", resources: {"*": "*"}, urls: "*"}
AmazonEKSAdminViewPolicy:
  rules:
    - {verbs: &read get list watch, resources: {"*": "*"}}
AmazonEKSViewPolicy:
  rules:
    - verbs: *read
      resources:
        "": >-
          bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims
          persistentvolumeclaims/status pods pods/log pods/status replicationcontrollers replicationcontrollers/scale
          replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status
        apps: >-
          controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status replicasets
          replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status
        autoscaling: horizontalpodautoscalers horizontalpodautoscalers/status
        batch: cronjobs cronjobs/status jobs jobs/status
        discovery.k8s.io: endpointslices
        extensions: >-
          daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status
          networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale
        networking.k8s.io: ingresses ingresses/status networkpolicies
        policy: poddisruptionbudgets poddisruptionbudgets/status
AmazonEKSEditPolicy:
  includes: AmazonEKSViewPolicy
  rules:
    - verbs: &all get list watch create update patch delete deletecollection
      resources:
        "": pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy
    - verbs: create update patch delete deletecollection
      resources:
        "": >-
          configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale
          serviceaccounts services
        apps: >-
          daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets
          statefulsets/scale
        autoscaling: horizontalpodautoscalers
        batch: cronjobs jobs
        extensions: >-
          daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets
          replicasets/scale replicationcontrollers/scale
        networking.k8s.io: ingresses networkpolicies
        policy: poddisruptionbudgets
    - {verbs: impersonate, resources: {"": serviceaccounts}}
AmazonEKSAdminPolicy:
  includes: AmazonEKSEditPolicy
  rules:
    - {verbs: *all, resources: {rbac.authorization.k8s.io: rolebindings roles}}
    - {verbs: create, resources: {authorization.k8s.io: localsubjectaccessreviews}}
AmazonEKSHybridPolicy:
  rules:
    - {verbs: list, resources: {"*": nodes}}
