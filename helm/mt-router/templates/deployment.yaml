{{- range $own := include "mt-router.commands" . | fromJsonArray }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $own.name }}
  {{- include "mt-router.place" $ | nindent 2 }}
spec:
  {{- if not (and $.Values.keda.enabled (eq $own.command "serve")) }}
  replicas: {{ $own.replicas | int64 }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $own.label }}
      app.kubernetes.io/instance: {{ $.Release.Name | quote }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ $own.label }}
        app.kubernetes.io/instance: {{ $.Release.Name | quote }}
      annotations:
        {{- merge (dict "checksum/kafka" (toJson $.Values.config.kafka | sha256sum)) $.Values.podAnnotations | toYaml | nindent 8 }}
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
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      initContainers: {{ include "mt-router.initContainers" $ }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      affinity: {{ toJson $.Values.affinity }}
      containers:
        - name: {{ $own.container }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [{{ $own.command }}, -c, /etc/mt-router/router.toml]
          env:
            - {name: MT_ROUTER_HTTP__HOST, value: 0.0.0.0}
            - {name: MT_ROUTER_HTTP__PORT, value: {{ $.Values.port | quote }}}
            {{- if eq $own.command "api" }}
            - {name: MT_ROUTER_API__HOST, value: 0.0.0.0}
            - {name: MT_ROUTER_API__PORT, value: {{ $.Values.api.port | quote }}}
            {{- end }}
          {{- with $.Values.secrets.env }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ $.Values.port }}}
            {{- if eq $own.command "api" }}
            - {name: api, containerPort: {{ $.Values.api.port }}}
            {{- end }}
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
          resources: {{ toJson $.Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/mt-router, readOnly: true}
            - {name: bundle, mountPath: /var/lib/mt-router, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.secrets.files }}
            - {name: secrets, mountPath: /run/secrets/mt-router, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "mt-router.name" $ }}}
        - name: tmp
          emptyDir: {sizeLimit: 512Mi}
        - name: bundle
          {{- $.Values.bundle.volume | default (dict "persistentVolumeClaim" (dict "claimName" (printf "%s-bundle" $.Release.Name))) | toYaml | nindent 10 }}
        {{- with $.Values.secrets.files }}
        - name: secrets
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
{{- end }}
