image: example.com/web:1

pod:
  security:
    runAsNonRoot: true

web:
  security:
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
