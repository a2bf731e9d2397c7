apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
data:
  router.toml: |
    {{- merge (dict "bundle" (printf "/var/lib/mt-router/%s" .Values.bundle.path)) .Values.config | toToml | nindent 4 }}
