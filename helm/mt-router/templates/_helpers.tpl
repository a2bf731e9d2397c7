{{- define "mt-router.name" -}}
{{- ternary .Release.Name (printf "%s-mt-router" .Release.Name) (contains "mt-router" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "mt-router.selector" -}}
app.kubernetes.io/name: mt-router
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "mt-router.metadata" -}}
name: {{ include "mt-router.name" . }}
{{ include "mt-router.place" . }}
{{- end -}}

{{- define "mt-router.place" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "mt-router.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/*
The commands that run, as a JSON list. Each has a name label of its own, since a Deployment's selector cannot change
and the workers' would otherwise match them all.
*/}}
{{- define "mt-router.commands" -}}
{{- $name := include "mt-router.name" . -}}
{{- $commands := list (dict "command" "serve" "container" "worker" "name" $name "label" "mt-router" "replicas" .Values.replicas) -}}
{{- range $command, $own := dict "run-engines" .Values.runEngines "api" .Values.api -}}
  {{- if not (hasKey ($own | default dict) "replicas") -}}
    {{- fail "runEngines and api lack their defaults: upgrade from 0.1.0 with -f my-values.yaml, not with --reuse-values" -}}
  {{- end -}}
  {{- if $own.enabled -}}
    {{- $own_name := printf "%s-%s" ($name | trunc 42 | trimSuffix "-") $command -}}
    {{- $commands = append $commands (dict "command" $command "container" $command "name" $own_name "label" (printf "mt-router-%s" $command) "replicas" $own.replicas) -}}
  {{- end -}}
{{- end -}}
{{- toJson $commands -}}
{{- end -}}

{{/* The init containers, as JSON. One without a securityContext gets what `restricted` Pod Security demands. */}}
{{- define "mt-router.initContainers" -}}
{{- $containers := deepCopy (.Values.initContainers | default list) -}}
{{- range $containers -}}
  {{- if not (hasKey . "securityContext") -}}
    {{- $_ := set . "securityContext" (dict "allowPrivilegeEscalation" false "capabilities" (dict "drop" (list "ALL"))) -}}
  {{- end -}}
{{- end -}}
{{- toJson $containers -}}
{{- end -}}

{{/*
Helm reads every number in a values file as a float. This makes the whole ones under `.value` integers, in
place, as far as a float holds them exactly.
*/}}
{{- define "mt-router.restoreIntegers" -}}
{{- $value := .value -}}
{{- if kindIs "map" $value -}}
  {{- range $key, $item := $value -}}
    {{- $box := dict "value" $item -}}
    {{- include "mt-router.restoreIntegers" $box -}}
    {{- $_ := set $value $key $box.value -}}
  {{- end -}}
{{- else if kindIs "slice" $value -}}
  {{- $items := list -}}
  {{- range $item := $value -}}
    {{- $box := dict "value" $item -}}
    {{- include "mt-router.restoreIntegers" $box -}}
    {{- $items = append $items $box.value -}}
  {{- end -}}
  {{- $_ := set . "value" $items -}}
{{- else if kindIs "float64" $value -}}
  {{- if and (eq $value (floor $value)) (lt -9007199254740992.0 $value) (lt $value 9007199254740992.0) -}}
    {{- $_ := set . "value" (int64 $value) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* The PromQL `.expr`, with the matchers `.labels` added to `up` and to every mt_router_* metric. */}}
{{- define "mt-router.scoped" -}}
{{- $matchers := list -}}
{{- range $name, $value := .labels -}}
  {{- $matchers = append $matchers (printf "%s=%q" $name $value) -}}
{{- end -}}
{{- /* Strings are tokens of their own, so that a name inside one is left alone. */ -}}
{{- range regexFindAll `(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[\w:]+(\s*\{)?|.` .expr -1 -}}
  {{- if not (regexMatch `^(mt_router_|up\b)` .) -}}
    {{- . -}}
  {{- else if hasSuffix "{" . -}}
    {{- printf "%s%s," . (join "," $matchers) -}}
  {{- else -}}
    {{- printf "%s{%s}" . (join "," $matchers) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
