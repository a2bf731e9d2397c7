{{- $config := deepCopy .Values.config }}
{{- range $name, $engine := $config.engines }}
  {{- if not $engine }}{{ $_ := unset $config.engines $name }}{{ end }}
{{- end }}
{{- if not $config.engines }}
  {{- fail "config.engines: name at least one engine, such as `general: {topic: mt.general, fallback: true}`" }}
{{- end }}
{{- include "mt-router.restoreIntegers" (dict "value" $config) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
data:
  router.toml: |
    {{- merge (dict "bundle" (printf "/var/lib/mt-router/%s" .Values.bundle.path)) $config | toToml | nindent 4 }}
