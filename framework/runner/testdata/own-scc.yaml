apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: own}
runAsUser: {type: MustRunAs, uid: 1000}
seLinuxContext: {type: MustRunAs}
allowPrivilegeEscalation: false
requiredDropCapabilities: [ALL]
seccompProfiles: [runtime/default]
