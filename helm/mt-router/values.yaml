replicas: 2  # More than the input topic has partitions would idle.

# `mt-router run-engines`, for the engines that have a connector.
runEngines:
  enabled: false
  replicas: 1

# `mt-router api`, behind the Service <name>-api. It needs a key under config.api.keys.
api:
  enabled: false
  replicas: 2
  port: 8080

image:
  repository: mt-router  # Build it from docker/Dockerfile and push it to your registry.
  tag: ""  # The chart's appVersion by default.
  pullPolicy: IfNotPresent
  pullSecrets: []

# router.toml, as YAML. Pods reload it when it changes; a change under `kafka` restarts them.
config:
  engines: {}  # At least one, such as `general: {topic: mt.general, fallback: true}`.
  kafka:
    bootstrap_servers: kafka:9092

bundle:
  volume: {}  # Any volume source. By default, the PersistentVolumeClaim <release>-bundle.
  path: bundle  # The bundle's folder on that volume.

# For an init container that fetches the bundle into an emptyDir: it mounts the volume named `bundle`.
# One without a securityContext of its own drops all capabilities and cannot gain privileges.
initContainers: []

secrets:
  files: ""  # A Secret mounted at /run/secrets/mt-router, for password_file, api_key_file and the like.
  env: ""  # A Secret whose keys are variables, such as MT_ROUTER_KAFKA__SASL__PASSWORD.

port: 9464

resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}  # A reload holds two bundles, and a very large document needs room too.

disruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  enabled: false
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
  selector: {}  # The labels of this release's series. By default the `namespace` and `job` that serviceMonitor gives.

# Switching this on leaves one worker, until KEDA has scaled them. `replicas` is then ignored.
keda:
  enabled: false
  minReplicas: 1
  maxReplicas: 6
  lagThreshold: 5000
  authenticationRef: ""  # A TriggerAuthentication, if Kafka needs TLS or SASL.

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
