{{- range $event, $hook := .Values.hooks }}
{{- $container := dict "name" "hook" "image" "gauntlet.invalid/toolbox:1000" "command" (list "sh" "-c" ($hook.script | default "true")) }}
{{- $pod := dict "restartPolicy" "Never" "hostPID" ($hook.hostPID | default false) "containers" (list $container) }}
---
apiVersion: {{ ternary "v1" "batch/v1" ($hook.pod | default false) }}
kind: {{ ternary "Pod" "Job" ($hook.pod | default false) }}
metadata:
  name: {{ $event }}
  annotations:
    helm.sh/hook: {{ $event }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec: {{ ternary $pod (dict "backoffLimit" 0 "template" (dict "spec" $pod)) ($hook.pod | default false) | toJson }}
{{- end }}
