#!/bin/sh
# cprec's host probe: prints what the Kubernetes components of this host run with. It writes nothing.
#
# Usage: probe.sh [PATCH_FOLDER...]
#
# Installed as /usr/local/libexec/cprec-probe, it takes no arguments, and reads the patch folders that are listed
# in /etc/cprec/patch-folders. It then decides for itself which processes to trust and which files to read, so
# it is safe to grant through sudo.
#
# The work is done by one awk program, since a shell would fork for every line. script.py puts its files in place
# of the lines that name them. In awk, names in capitals are global, and the parameters after a wide gap are
# local variables.
#
# Each line of output is a record of tab-separated, percent-escaped fields, or a "|" and a line of the text
# that belongs to the record before it. reply.py describes the records.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin
LC_ALL=C
export PATH LC_ALL
unset IFS
proc=/proc
machine_id=/etc/machine-id
root_uid=0
self=/usr/local/libexec/cprec-probe
patch_list=/etc/cprec/patch-folders
# In an installed copy: the version of cprec that wrote it, and a digest of the script.
installed=''

# The settings that point to files. pointers.py reads this table too.
#   components  api, kcm (controller manager), sched, etcd, kubelet
#   setting     a flag, or FLAG=FIELD where a field of the component's config file can stand for it
#   kind        what leaves the host. settings, config, admission and encryption: the text less its secrets;
#               certificate: the CERTIFICATE blocks; secret: a digest
#   reloaded    by the component itself: yes, no, from a version on, or while a flag is true
pointers='
api           audit-policy-file                           config      no
api           authentication-config                       config      1.30
api           authorization-config                        config      1.30
api           egress-selector-config-file                 config      no
api           tracing-config-file                         config      no
api           admission-control-config-file               admission   no
api           encryption-provider-config                  encryption  encryption-provider-config-automatic-reload
api,kcm,sched client-ca-file                              certificate yes
api,kcm,sched requestheader-client-ca-file                certificate yes
api,kcm,sched tls-cert-file                               certificate yes
api,kcm,sched tls-private-key-file                        secret      yes
api,kcm,sched tls-sni-cert-key                            certificate yes
api           etcd-cafile                                 certificate no
api           etcd-certfile                               certificate yes
api           etcd-keyfile                                secret      yes
api           kubelet-certificate-authority               certificate no
api           kubelet-client-certificate                  certificate yes
api           kubelet-client-key                          secret      yes
api           proxy-client-cert-file                      certificate yes
api           proxy-client-key-file                       secret      yes
api           oidc-ca-file                                certificate no
api           peer-ca-file                                certificate no
api           service-account-key-file                    secret      no
api           service-account-signing-key-file            secret      no
api           token-auth-file                             secret      no
api           audit-webhook-config-file                   secret      no
api           authentication-token-webhook-config-file    secret      no
api           authorization-webhook-config-file           secret      no
api,kcm       cloud-config                                secret      no
kcm,sched     authentication-kubeconfig                   secret      no
kcm,sched     authorization-kubeconfig                    secret      no
kcm,sched     kubeconfig                                  secret      no
kcm           root-ca-file                                certificate no
kcm           service-account-private-key-file            secret      no
kcm           cluster-signing-cert-file                   certificate yes
kcm           cluster-signing-key-file                    secret      yes
kcm           cluster-signing-kube-apiserver-client-cert-file certificate yes
kcm           cluster-signing-kube-apiserver-client-key-file  secret  yes
kcm           cluster-signing-kubelet-client-cert-file    certificate yes
kcm           cluster-signing-kubelet-client-key-file     secret      yes
kcm           cluster-signing-kubelet-serving-cert-file   certificate yes
kcm           cluster-signing-kubelet-serving-key-file    secret      yes
kcm           cluster-signing-legacy-unknown-cert-file    certificate yes
kcm           cluster-signing-legacy-unknown-key-file     secret      yes
sched         config                                      config      no
etcd          config-file                                 settings    no
etcd          cert-file=client-transport-security.cert-file                 certificate yes
etcd          key-file=client-transport-security.key-file                   secret      yes
etcd          trusted-ca-file=client-transport-security.trusted-ca-file     certificate no
etcd          peer-cert-file=peer-transport-security.cert-file              certificate yes
etcd          peer-key-file=peer-transport-security.key-file                secret      yes
etcd          peer-trusted-ca-file=peer-transport-security.trusted-ca-file  certificate no
kubelet       config                                      settings    no
kubelet       kubeconfig                                  secret      no
kubelet       client-ca-file=authentication.x509.clientCAFile               certificate yes
kubelet       tls-cert-file=tlsCertFile                   certificate 1.32
kubelet       tls-private-key-file=tlsPrivateKeyFile      secret      1.32
'

# Files that no flag points to, whose modes and owners are sent. A final slash stands for the files in a folder.
places='
admin-kubeconfig  /etc/kubernetes/admin.conf
admin-kubeconfig  /etc/kubernetes/super-admin.conf
admin-kubeconfig  /etc/rancher/k3s/k3s.yaml
admin-kubeconfig  /etc/rancher/rke2/rke2.yaml
admin-kubeconfig  /var/lib/rancher/k3s/server/cred/admin.kubeconfig
admin-kubeconfig  /var/lib/rancher/rke2/server/cred/admin.kubeconfig
admin-kubeconfig  /var/snap/microk8s/current/credentials/client.config
proxy-kubeconfig  /var/lib/kube-proxy/kubeconfig
proxy-kubeconfig  /var/lib/rancher/k3s/agent/kubeproxy.kubeconfig
proxy-kubeconfig  /var/lib/rancher/rke2/agent/kubeproxy.kubeconfig
proxy-kubeconfig  /var/snap/microk8s/current/credentials/proxy.config
cni               /etc/cni/net.d/
cni               /var/lib/rancher/k3s/agent/etc/cni/net.d/
cni               /var/snap/microk8s/current/args/cni-network/
'

program='
@include basics.awk
@include secrets.awk
@include yaml.awk
@include access.awk
@include files.awk
@include commands.awk
@include units.awk
@include trust.awk
@include processes.awk
@include bundles.awk
@include k3s.awk
@include microk8s.awk
@include manifests.awk
@include modes.awk
@include installed.awk
@include main.awk
'

has() { command -v "$1" >/dev/null 2>&1; }

probe() {
    cd / || return
    if [ -n "$installed" ] && [ $# -gt 0 ]; then
        echo "$self takes no arguments. List patch folders in $patch_list." >&2
        return 2
    fi
    printf '\ncprec-probe\t1\n'
    if [ -n "$installed" ]; then printf 'installed\t%s\n' "$installed"; fi
    for tool in awk cat env grep head id ls readlink stat tr xargs; do
        has $tool || { printf 'lacks\t%s\n' $tool; return 1; }
    done
    if has sha256sum; then digest=sha256sum
    elif has openssl; then digest='openssl dgst -sha256 -r'
    elif has shasum; then digest='shasum -a 256'
    else printf 'lacks\tsha256sum, openssl or shasum\n'; return 1
    fi
    timeout=
    if has timeout; then timeout='timeout 25'; fi
    # The colon keeps awk from taking a folder for an option.
    for folder do set -- "$@" ":$folder"; shift; done
    # shellcheck disable=SC2086
    env -i PATH="$PATH" LC_ALL=C proc="$proc" machine_id="$machine_id" root_uid="$root_uid" uid="$(id -u)" \
        pointers="$pointers" places="$places" digest="$digest" timeout="$timeout" \
        installed="$installed" self="$self" patch_list="$patch_list" \
        $timeout awk "$program" "$@"
}

probe "$@" </dev/null
