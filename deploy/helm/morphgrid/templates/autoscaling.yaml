{{- $any := false }}
{{- range $name, $pool := include "morphgrid.pools" . | fromJson }}
{{- if $pool.autoscaling.enabled }}
{{- $any = true }}
{{- $deployment := include "morphgrid.poolName" (list $ $name) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $deployment }}
  labels: {{- include "morphgrid.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $deployment }}
  minReplicaCount: {{ int $pool.autoscaling.minReplicas }}
  maxReplicaCount: {{ int $pool.autoscaling.maxReplicas }}
  {{- /* KEDA itself goes to and from zero, and leaves the rest to a HorizontalPodAutoscaler. */}}
  {{- if not $pool.autoscaling.minReplicas }}
  pollingInterval: 5
  cooldownPeriod: {{ int $pool.autoscaling.idleSeconds }}
  {{- end }}
  advanced:
    horizontalPodAutoscalerConfig:
      name: {{ $deployment }}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ int $pool.autoscaling.idleSeconds }}
  triggers:
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: {{ include "morphgrid.scheme" $ }}://{{ include "morphgrid.host" $ }}:7701/api/v1/pools/{{ $name }}
        valueLocation: wanted_workers
        targetValue: "1"
        authMode: bearer
      authenticationRef:
        name: {{ include "morphgrid.name" $ }}
{{- end }}
{{- end }}
{{- if $any }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ include "morphgrid.name" . }}
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
spec:
  secretTargetRef:
    - {parameter: token, name: {{ include "morphgrid.tokenSecret" . | quote }}, key: viewer}
    {{- if .Values.tls.enabled }}
    - {parameter: ca, name: {{ include "morphgrid.tlsSecret" . | quote }}, key: ca.crt}
    {{- end }}
{{- end }}
