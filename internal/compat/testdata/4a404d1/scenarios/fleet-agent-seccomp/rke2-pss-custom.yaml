# RKE2 merges nothing into a custom file, so this repeats RKE2's own exemptions beside the two for the agents.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1beta1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted, audit: restricted, warn: restricted}
      exemptions:
        namespaces:
          - cattle-fleet-system
          - cattle-system
          - cis-operator-system
          - kube-system
          - tigera-operator
