{{- define "mt-router.name" -}}
{{- ternary .Release.Name (printf "%s-mt-router" .Release.Name) (contains "mt-router" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "mt-router.selector" -}}
app.kubernetes.io/name: mt-router
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "mt-router.metadata" -}}
name: {{ include "mt-router.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "mt-router.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}
