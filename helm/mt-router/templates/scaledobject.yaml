{{- if .Values.keda.enabled }}
{{- $kafka := deepCopy .Values.config.kafka }}
{{- include "mt-router.restoreIntegers" (dict "value" $kafka) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "mt-router.name" . }}}
  minReplicaCount: {{ .Values.keda.minReplicas | int64 }}
  maxReplicaCount: {{ .Values.keda.maxReplicas | int64 }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $kafka.bootstrap_servers | quote }}
        consumerGroup: {{ $kafka.group_id | default "mt-router" | quote }}
        topic: {{ $kafka.input_topic | default "mt.documents" | quote }}
        lagThreshold: {{ .Values.keda.lagThreshold | int | quote }}
        offsetResetPolicy: earliest
      {{- with .Values.keda.authenticationRef }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
