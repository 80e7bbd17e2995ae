# These values give a trial: one of everything, with secrets and certificates that the chart makes.
# values-production.yaml has what to change for real wearers, and docs/kubernetes.md explains both.

image:
  # Built from the Dockerfile at the repository's root.
  repository: lifelog
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

logLevel: info
# More variables for every Lifelog container, such as LIFELOG_TIME_ZONE. Each is a value or a
# `valueFrom`. A service's own `env` wins over these, and these win over the chart's.
env: {}
podAnnotations: {}
podLabels: {}

# Holds search and the canary back, so that a backup can be put in place.
restoring: false

auth:
  # A Secret with `token-key` and `mqtt-password`; with OIDC, `oidc-wearer-key`; and with the
  # trial index, `elasticsearch-password`. Without one, the chart makes them once.
  existingSecret: ""
  oidc:
    # An https URL. Tokens from `lifelog token` work with or without it.
    issuer: ""
    audience: lifelog
    scopeClaim: scope
    # The subjects who may enrol devices for any wearer, and offboard wearers.
    operators: []
    # A Secret with `ca.crt`, if no public authority signed the issuer's certificate.
    caSecret: ""

tls:
  # What glasses, apps and browsers see.
  public:
    # The names and IP addresses that they dial, besides the ingress's hosts and `mqttHost`.
    hosts: []
    # A Secret with `tls.crt` and `tls.key`. Without one, the chart signs its own.
    existingSecret: ""
  # What the services show one another.
  internal:
    # A Secret with `tls.crt`, `tls.key` and `ca.crt`. Without one, the chart signs its own.
    existingSecret: ""

# The name or address at which glasses reach the bundled broker.
mqttHost: ""

models:
  bundle:
    # A volume that holds what `lifelog train` wrote, such as
    # `persistentVolumeClaim: {claimName: models}` or `image: {reference: ...}`.
    volume: {}
    # The bundle's folder in it. Give each new bundle a new folder, so that the pods roll.
    path: ""
  # More things for the tagger to name.
  concepts: []

photos:
  graceHours: 24
  s3:
    # s3://bucket/prefix. Without it, photos lie on a volume, and search has one replica.
    url: ""
    endpoint: ""
    region: ""
    # A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
    existingSecret: ""
  persistence:
    size: 20Gi
    storageClass: ""

# Each service also takes `env`, `nodeSelector`, `tolerations`, `affinity`, `priorityClassName` and
# `serviceAccountAnnotations`. A model runs on as many threads as its pod requests CPUs.
ingest:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    # `cpu`, or `queue`, which needs an adapter that serves lifelog_stage_queue_depth.
    metric: cpu
    cpuPercent: 70
    queueDepth: 32
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 2Gi}
  service:
    type: ClusterIP
    annotations: {}

encoder:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    metric: cpu
    cpuPercent: 70
    queueDepth: 8
  resources:
    requests: {cpu: 250m, memory: 640Mi}
    limits: {memory: 2Gi}

tagger:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    metric: cpu
    cpuPercent: 70
    queueDepth: 8
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 2Gi}

decoder:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    metric: cpu
    cpuPercent: 70
    queueDepth: 16
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 2Gi}

search:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    cpuPercent: 70
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  service:
    type: ClusterIP
    annotations: {}

web:
  enabled: true
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    cpuPercent: 70
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}
  service:
    type: ClusterIP
    annotations: {}

# Sends a photo and searches for it, every minute.
canary:
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 512Mi}

# Runs the encoder's and the tagger's networks.
triton:
  # When false, they use `external`, or else run their networks themselves.
  enabled: true
  image:
    repository: nvcr.io/nvidia/tritonserver
    tag: 24.10-py3
    pullPolicy: IfNotPresent
  # `python` needs an image in which onnxruntime is installed.
  backend: onnxruntime
  # Gives each replica one nvidia.com/gpu.
  gpu: false
  maxBatch: 32
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    cpuPercent: 70
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 4Gi}
  external:
    # host:port of the gRPC endpoint of a Triton that serves what `lifelog models export` wrote.
    address: ""
    # Whether it has the internal certificate, and asks for it.
    mutualTls: true

mosquitto:
  enabled: true
  image:
    repository: eclipse-mosquitto
    tag: 2.0.20
    pullPolicy: IfNotPresent
  # Lines for the end of mosquitto.conf.
  extraConfig: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  persistence:
    size: 4Gi
    storageClass: ""
  service:
    type: ClusterIP
    annotations: {}
  external:
    # mqtts://host:port of an MQTT 5 broker with shared subscriptions. Each ingest replica logs in
    # as ingest-0, ingest-1 and so on, with the Secret's `mqtt-password`.
    url: ""
    # A Secret with `ca.crt`, if no public authority signed the broker's certificate.
    caSecret: ""

# The broker's sidecar, which keeps the devices' credentials.
registry:
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

# One node, for trials.
elasticsearch:
  enabled: true
  image:
    repository: docker.elastic.co/elasticsearch/elasticsearch
    tag: 8.19.4
    pullPolicy: IfNotPresent
  # The heap is half of the memory limit.
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 2Gi}
  persistence:
    size: 20Gi
    storageClass: ""
  external:
    # Elasticsearch 8 or 9, or OpenSearch.
    url: ""
    # A Secret with `api-key`; or, with `username` set, `password`, percent-encoded as in a URL.
    existingSecret: ""
    username: ""
    # A Secret with `ca.crt`, if no public authority signed the cluster's certificate.
    caSecret: ""

# The controller must speak TLS to the pods. These annotations are ingress-nginx's.
ingress:
  className: ""
  # The controller's certificate. By default, the public one.
  tlsSecret: ""
  web:
    # Setting a host makes its Ingress.
    host: ""
    annotations:
      nginx.ingress.kubernetes.io/backend-protocol: HTTPS
      nginx.ingress.kubernetes.io/proxy-body-size: 40m
  api:
    host: ""
    annotations:
      nginx.ingress.kubernetes.io/backend-protocol: GRPCS
      nginx.ingress.kubernetes.io/proxy-body-size: "0"

networkPolicy:
  enabled: true
  # Who may reach the public ports, and who the metrics, as lists of NetworkPolicy peers.
  # An empty list admits anyone.
  publicFrom: []
  metricsFrom:
    - namespaceSelector: {}
  # Where ingest and search find the Kubernetes API server, after its Service is resolved.
  apiServerPorts: [443, 6443, 8443]
  # More egress rules for every pod.
  extraEgress: []

monitoring:
  # These two need the Prometheus Operator.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
  tracing:
    # An OTLP/gRPC collector, such as http://collector.monitoring:4317.
    endpoint: ""
    sampleRatio: 0.01
