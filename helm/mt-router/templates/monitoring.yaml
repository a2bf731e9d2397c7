{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "mt-router.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      relabelings:  # One job for all of the release's commands, which its alerts select.
        - {action: replace, targetLabel: job, replacement: {{ include "mt-router.name" . }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $own := .Values.prometheusRule.selector | default (dict "namespace" .Release.Namespace "job" (include "mt-router.name" .)) }}
{{- $alerts := .Files.Get "files/alerts.yml" | fromYaml }}
{{- range required "files/alerts.yml is not a valid rule file" $alerts.groups }}
  {{- range .rules }}
    {{- $_ := set . "expr" (include "mt-router.scoped" (dict "expr" .expr "labels" $own)) }}
    {{- $_ := set . "labels" (merge (dict) $own (.labels | default dict)) }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- toYaml $alerts | nindent 2 }}
{{- end }}
