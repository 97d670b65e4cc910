apiVersion: gauntlet/v1
kind: Matrix
name: nightly
summary: Every component under every Pod Security profile, and then what needs nodes, SELinux or the real programs.
scenarios:
  - rancher-agent-restricted/admission
  - fleet-agent-seccomp/admission
  - fleet-ready/admission
  - gatekeeper-ready/admission
# The versions of the reports, the newest that can be had offline, and the supported ones.
kubernetes: ["1.25", "1.30", "1.34", "1.35", "1.36", "1.37"]
profiles: [baseline, restricted, rancher-restricted, rke2-cis]
components:
  rancher-agent: [2.7.0, 2.15.0]
  fleet-agent: [0.9.5, 0.10.2, 0.16.1]
  fleet: [0.9.5, 0.10.2, 0.16.1]
  gatekeeper: [3.17.0, 3.23.0]

include:
  # Its manifest has kinds that 1.25 removed.
  - scenarios: [gatekeeper-ready/admission]
    kubernetes: ["1.24"]
    profiles: [baseline, restricted]
    components: {gatekeeper: [3.9.0]}
  - scenarios: [probe-host/as-reported]
    kubernetes: ["1.25", "1.30", "1.33", "1.34"]
  - scenarios: [gatekeeper-openshift-scc/as-reported, rke2-psp-to-psa]
  - scenarios: [gatekeeper-ready/as-reported, root-image, read-only-root]
    providers: [kind]
  - scenarios: [kubeadm-selinux-certs/as-reported]
    providers: [vm]

  # These need RKE2's release and the images of Rancher and Fleet, and are skipped offline.
  - scenarios: [rke2-cis-profile-name, rke2-cis-host, fleet-agent-seccomp/as-reported, rancher-agent-ready/rke2-cis]
    providers: [rke2]
  - scenarios: [rancher-agent-ready/as-reported, fleet-ready/controllers-exempted, fleet-ready/all-exempted]
    providers: [kind]
