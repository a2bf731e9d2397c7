{{- range $own := include "mt-router.commands" . | fromJsonArray }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $own.name }}{{ if eq $own.command "api" }}-metrics{{ end }}
  {{- include "mt-router.place" $ | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # A pod that is not ready is the one whose metrics matter.
  selector:
    app.kubernetes.io/name: {{ $own.label }}
    app.kubernetes.io/instance: {{ $.Release.Name | quote }}
  ports:
    - {name: http, port: {{ $.Values.port }}, targetPort: http}
{{- if eq $own.command "api" }}
{{- if not ($.Values.config.api | default dict).keys }}
  {{- fail "config.api.keys: the API needs a key, such as `weblate: {api_key_file: /run/secrets/mt-router/weblate}`" }}
{{- end }}
{{- if eq (int $.Values.api.port) (int $.Values.port) }}
  {{- fail "api.port: choose another port than `port`, which serves the metrics and probes" }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $own.name }}
  {{- include "mt-router.place" $ | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: {{ $own.label }}
    app.kubernetes.io/instance: {{ $.Release.Name | quote }}
  ports:
    - {name: api, port: {{ $.Values.api.port }}, targetPort: api}
{{- end }}
{{- end }}
