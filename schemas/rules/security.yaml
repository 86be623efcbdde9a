# The direction in which a setting gets weaker, how much that matters, and why. Settings are globs.
#   becomes     It takes one of `values`, and had none of them.
#   unset, set  It goes from something to nothing (empty, 0 or false), or the other way.
#   gains       Its list gains one of `values`, or anything at all when there are none.
#   loses       Its list loses one of `values`, or anything at all.
#   lower       The number or duration falls. One of `values` stands for no limit.
#   higher      It rises. One of `values` stands for no limit.
#   order       It moves towards the start of `values`. Unset counts as the first.
#   widens      Its address ranges take in a new address. With null among `values`, having none stands for everyone.
#   opens       They come to take in at least half of the internet. `values` is as for `widens`.
#   audit       The policy logs less about one of the requests in `values`: verb, API group and resource.
#   encryption  A resource that was written encrypted is written in the clear.

# Who may connect
- components: [kube-apiserver]
  settings: [anonymous-auth]
  weakens: becomes
  values: [true]
  severity: high
  why: Requests without credentials are let in, and get whatever is granted to system:unauthenticated.
- components: [kube-apiserver]
  settings: [token-auth-file]
  weakens: set
  severity: high
  why: Static tokens never expire, and the file can name any group, system:masters included.
- components: [kube-apiserver]
  settings: [token-auth-file.fingerprint]
  weakens: gains
  severity: high
  why: Whoever edits the token file can give any identity to any token.
- components: [kube-apiserver, etcd, kubelet]
  settings: ["*client-ca-file.keys", "*trusted-ca-file.keys", authentication.x509.clientCAFile.keys]
  weakens: gains
  severity: high
  why: A newly trusted authority can issue a client certificate for any identity.
- components: [kube-apiserver]
  settings: [service-account-key-file, service-account-key-file.fingerprint]
  weakens: gains
  severity: medium
  why: Whoever holds a trusted key can sign a token for any service account.
- components: [kube-apiserver]
  settings: [oidc-issuer-url, authentication-token-webhook-config-file]
  weakens: gains
  severity: high
  why: A new identity provider can vouch for any user or group.
- components: [kube-apiserver]
  settings: [oidc-issuer-url, authentication-config, authentication-token-webhook-config-file]
  weakens: unset
  severity: high
  why: People who sign in through the identity provider are locked out, and fall back on shared credentials.
- components: [kube-apiserver]
  settings: [requestheader-allowed-names]
  weakens: unset
  severity: high
  why: Any certificate from the front-proxy authority can then claim to be any user.
- components: [kube-apiserver]
  settings: [service-account-lookup]
  weakens: becomes
  values: [false]
  severity: high
  why: A service account's token keeps working after it is deleted.
- components: [kube-apiserver]
  settings: [service-account-extend-token-expiration]
  weakens: becomes
  values: [true]
  severity: low
  why: Projected tokens stay valid for up to a year.

# What they may do
- components: [kube-apiserver]
  settings: [authorization-mode]
  weakens: gains
  values: [AlwaysAllow]
  severity: critical
  why: Every caller may do everything.
- components: [kube-apiserver]
  settings: [authorization-mode]
  weakens: gains
  values: [ABAC, Webhook]
  severity: high
  why: A further authorizer can allow what RBAC does not.
- components: [kube-apiserver]
  settings: [authorization-mode]
  weakens: loses
  values: [Node, RBAC]
  severity: high
  why: Kubelets and users are no longer held to the cluster's own access rules.
- components: [kube-apiserver]
  settings: [enable-admission-plugins]
  weakens: loses
  values: [NodeRestriction]
  severity: high
  why: Without NodeRestriction, one compromised kubelet can alter other nodes and their pods.
- components: [kube-apiserver]
  settings: [enable-admission-plugins]
  weakens: loses
  severity: medium
  why: Requests that the lost admission plugin used to check or amend now pass untouched.
- components: [kube-apiserver]
  settings: [disable-admission-plugins]
  weakens: gains
  values:
    - CertificateApproval
    - CertificateSigning
    - CertificateSubjectRestriction
    - MutatingAdmissionWebhook
    - NamespaceLifecycle
    - PodSecurity
    - ResourceQuota
    - ServiceAccount
    - ValidatingAdmissionPolicy
    - ValidatingAdmissionWebhook
  severity: high
  why: The policies that this admission plugin enforces still exist, but no longer apply.
- components: [kube-apiserver]
  settings: [admission-control-config-file]
  weakens: unset
  severity: high
  why: Admission plugins fall back on their defaults, under which Pod Security allows every pod.
- components: [kube-apiserver]
  settings: [admission-control-config-file.PodSecurity.defaults.enforce]
  weakens: order
  values: [privileged, baseline, restricted]
  severity: high
  why: Namespaces without a label of their own admit pods with more power over their node.
- components: [kube-apiserver]
  settings: [admission-control-config-file.PodSecurity.exemptions.*]
  weakens: gains
  severity: high
  why: What is exempt from Pod Security can run privileged pods.
- components: [kube-apiserver]
  settings: [allow-privileged]
  weakens: becomes
  values: [true]
  severity: medium
  why: A privileged container is root on its node.
- components: [kube-controller-manager]
  settings: [use-service-account-credentials]
  weakens: becomes
  values: [false]
  severity: medium
  why: All controllers share one identity, and the audit log cannot tell them apart.

# What is logged
- components: [kube-apiserver]
  settings: [audit-log-path, audit-policy-file, audit-webhook-config-file]
  weakens: unset
  severity: high
  why: Without it no audit event is written, so nobody can find out who did what.
- components: [kube-apiserver]
  settings: [audit-log-path]
  weakens: becomes
  values: [/dev/null]
  severity: high
  why: Audit events are thrown away, so nobody can find out who did what.
- components: [kube-apiserver]
  settings: [audit-policy-file.rules]
  weakens: audit
  values:
    - [get, "", secrets]
    - [list, "", secrets]
    - [create, "", secrets]
    - [update, "", configmaps]
    - [create, "", pods]
    - [delete, "", pods]
    - [create, "", pods/exec]
    - [get, "", pods/exec]
    - [create, "", serviceaccounts/token]
    - [delete, "", namespaces]
    - [patch, apps, deployments]
    - [create, rbac.authorization.k8s.io, clusterrolebindings]
    - [create, rbac.authorization.k8s.io, rolebindings]
    - [update, rbac.authorization.k8s.io, clusterroles]
    - [deletecollection, rbac.authorization.k8s.io, clusterrolebindings]
    - [update, certificates.k8s.io, certificatesigningrequests/approval]
    - [delete, admissionregistration.k8s.io, validatingwebhookconfigurations]
    - [delete, networking.k8s.io, networkpolicies]
  severity: high
  why: The audit log says less about requests that an investigation depends on.
- components: [kube-apiserver]
  settings: [audit-policy-file.omitStages]
  weakens: gains
  values: [ResponseComplete]
  severity: high
  why: The audit log no longer says whether any request succeeded.
- components: [kube-apiserver]
  settings: [audit-log-maxage, audit-log-maxbackup]
  weakens: lower
  values: [0]
  only_with: audit-log-path
  severity: medium
  why: Audit logs are deleted sooner.

# Data at rest and on the wire
- components: [kube-apiserver]
  settings: [encryption-provider-config]
  weakens: unset
  severity: critical
  why: New Secrets reach etcd in the clear, and those already encrypted cannot be read.
- components: [kube-apiserver]
  settings: [encryption-provider-config.resources]
  weakens: encryption
  severity: critical
  why: These objects now reach etcd and its backups in the clear.
- components: [kube-apiserver, kube-controller-manager, kube-scheduler, kubelet]
  settings: [tls-min-version, tlsMinVersion]
  weakens: order
  values: [VersionTLS10, VersionTLS11, ["", VersionTLS12], VersionTLS13]
  severity: medium
  why: Clients can negotiate an older version of TLS.
- components: [etcd]
  settings: [tls-min-version]
  weakens: order
  values: [["", TLS1.2], TLS1.3]
  severity: medium
  why: Clients can negotiate an older version of TLS.
- components: [kube-apiserver, kube-controller-manager, kube-scheduler, kubelet, etcd]
  settings: [tls-cipher-suites, tlsCipherSuites, cipher-suites]
  weakens: unset
  severity: medium
  why: Clients can negotiate cipher suites that were ruled out.
- components: [kube-apiserver]
  settings: [kubelet-certificate-authority, etcd-cafile]
  weakens: unset
  severity: medium
  why: The API server no longer checks the other end against the cluster's own authority.
- components: [etcd]
  settings: [client-cert-auth, trusted-ca-file, cert-file]
  weakens: unset
  severity: critical
  why: Anyone who can reach etcd may be able to read and write every object, Secrets included.
- components: [etcd]
  settings: [peer-client-cert-auth, peer-trusted-ca-file, peer-cert-file]
  weakens: unset
  severity: high
  why: A stranger may be able to pose as an etcd member.
- components: [etcd]
  settings: [auto-tls, peer-auto-tls]
  weakens: becomes
  values: [true]
  severity: high
  why: Self-signed certificates authenticate nobody.

# What is exposed
- components: [kube-apiserver, kube-controller-manager, kube-scheduler, kubelet, etcd]
  settings: [profiling, enableProfilingHandler, enable-pprof]
  weakens: becomes
  values: [true]
  severity: medium
  why: Profiling endpoints reveal the process's internals, and can be used to slow it down.
- components: [kube-controller-manager, kube-scheduler]
  settings: [bind-address]
  weakens: becomes
  values: [0.0.0.0, "::"]
  severity: medium
  why: Its port is open to the network, and not only to its own host.

# The kubelet
- components: [kubelet]
  settings: [authorization.mode]
  weakens: becomes
  values: [AlwaysAllow]
  severity: critical
  why: Any caller that the kubelet lets in can run commands in every pod on the node.
- components: [kubelet]
  settings: [authentication.anonymous.enabled]
  weakens: becomes
  values: [true]
  severity: high
  why: The kubelet lets in requests without credentials.
- components: [kubelet]
  settings: [readOnlyPort]
  weakens: set
  severity: high
  why: The read-only port serves every pod's spec and environment to anyone, without credentials.
- components: [kubelet]
  settings: [allowedUnsafeSysctls]
  weakens: gains
  severity: medium
  why: Pods can change kernel settings that reach beyond them.
- components: [kubelet]
  settings: [staticPodURL]
  weakens: gains
  severity: high
  why: Whoever controls that URL can run any pod on the node, past all admission checks.
- components: [kubelet]
  settings: [seccompDefault]
  weakens: becomes
  values: [false]
  severity: medium
  why: Containers without a profile of their own can make any system call.
- components: [kubelet]
  settings: [podPidsLimit]
  weakens: higher
  values: [-1, 0]
  severity: medium
  why: One pod can use up more of the node's process ids.
- components: [kubelet]
  settings: [protectKernelDefaults]
  weakens: becomes
  values: [false]
  severity: low
  why: The kubelet changes kernel settings that the host's owner chose.
- components: [kubelet]
  settings: [rotateCertificates, serverTLSBootstrap]
  weakens: becomes
  values: [false]
  severity: medium
  why: The cluster no longer issues and renews this certificate of the kubelet's.
