apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mt-router.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.keda.enabled }}
  replicas: {{ .Values.replicas | int64 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "mt-router.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "mt-router.selector" . | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/kafka" (toJson .Values.config.kafka | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      initContainers: {{ toJson .Values.initContainers }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: worker
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, -c, /etc/mt-router/router.toml]
          env:
            - {name: MT_ROUTER_HTTP__HOST, value: 0.0.0.0}
            - {name: MT_ROUTER_HTTP__PORT, value: {{ .Values.port | quote }}}
          {{- with .Values.secrets.env }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/mt-router, readOnly: true}
            - {name: bundle, mountPath: /var/lib/mt-router, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.secrets.files }}
            - {name: secrets, mountPath: /run/secrets/mt-router, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "mt-router.name" . }}}
        - name: tmp
          emptyDir: {sizeLimit: 512Mi}
        - name: bundle
          {{- .Values.bundle.volume | default (dict "persistentVolumeClaim" (dict "claimName" (printf "%s-bundle" .Release.Name))) | toYaml | nindent 10 }}
        {{- with .Values.secrets.files }}
        - name: secrets
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
