# Hands a node to systemd, which starts none of the image's own services.
set -eu

# These would act on the host's kernel.
for unit in systemd-binfmt.service systemd-modules-load.service systemd-sysctl.service proc-sys-fs-binfmt_misc.automount; do
	ln -sf /dev/null "/etc/systemd/system/$unit"
done
[ -s /etc/machine-id ] || tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

# gauntlet's own image has the authorities, but not the bundle that RKE2 needs to pull an image.
if [ -d /usr/share/ca-certificates/mozilla ]; then
	cat /usr/share/ca-certificates/mozilla/*.crt >/etc/ssl/certs/ca-certificates.crt
fi

# Static pods are put where other nodes have them.
mkdir -p /etc/kubernetes
ln -s /var/lib/rancher/rke2/agent/pod-manifests /etc/kubernetes/manifests

set -- --unit=basic.target
# systemd 257 needs both arguments where the host has cgroup v1.
[ -e /sys/fs/cgroup/cgroup.controllers ] || set -- "$@" systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1
exec /usr/lib/systemd/systemd "$@"
