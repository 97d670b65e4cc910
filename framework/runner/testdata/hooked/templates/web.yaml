apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    app: a key that is repeated
    app: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      hostPID: {{ .Values.web.hostPID }}
      terminationGracePeriodSeconds: 0
      containers:
        - {name: web, image: "gauntlet.invalid/toolbox:1000"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: facts
data:
  release: {{ .Release.Name }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}
  hasExtra: {{ not (empty (lookup "v1" "ConfigMap" .Release.Namespace "extra")) | quote }}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: extra
{{- end }}
{{- with .Values.kind }}
---
apiVersion: hooked.example.com/v1
kind: {{ . }}
metadata:
  name: custom
{{- end }}
