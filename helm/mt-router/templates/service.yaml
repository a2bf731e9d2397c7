apiVersion: v1
kind: Service
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # A worker that is not ready is the one whose metrics matter.
  selector:
    {{- include "mt-router.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: http}
