apiVersion: gauntlet/v1
kind: Matrix
name: release
summary: What a release is signed on. The newest components are admitted or refused as documented, and then run for real.
scenarios:
  - rancher-agent-restricted/admission
  - fleet-agent-seccomp/admission
  - fleet-ready/admission
  - gatekeeper-ready/admission
kubernetes: ["1.30", "1.34", "1.35", "1.36", "1.37"]
profiles: [restricted, rancher-restricted]
components:
  rancher-agent: [2.15.0]
  fleet-agent: [0.16.1]
  fleet: [0.16.1]
  gatekeeper: [3.23.0]

include:
  - scenarios: [gatekeeper-ready/as-reported, rancher-agent-ready/as-reported, fleet-ready/all-exempted]
    providers: [kind]
  - scenarios: [rke2-cis-host/sysctls-set, rancher-agent-ready/rke2-cis]
    providers: [rke2]
  - scenarios: [gatekeeper-openshift-scc/nonroot-with-seccomp]

# No provider starts OpenShift, and Fleet's hook for upgrades is judged without being run. RKE2 and every image must be real.
acceptModelled: [scc, "template:Job"]
