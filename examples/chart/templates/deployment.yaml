apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      securityContext: {{- toYaml .Values.pod.security | nindent 8 }}
      containers:
        - name: web
          image: {{ .Values.image }}
          securityContext: {{- toYaml .Values.web.security | nindent 12 }}
