{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable | int64 }}
  selector:
    matchLabels:
      {{- include "mt-router.selector" . | nindent 6 }}
{{- end }}
