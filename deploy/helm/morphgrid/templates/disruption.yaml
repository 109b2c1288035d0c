{{- /* A lone coordinator has no budget: any would either allow everything or keep its node from ever being drained. */}}
{{- if gt (int .Values.coordinator.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "morphgrid.name" . }}-coordinator
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "morphgrid.coordinatorSelector" . | nindent 6 }}
{{- end }}
{{- range $name, $_ := include "morphgrid.pools" . | fromJson }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "morphgrid.poolName" (list $ $name) }}
  labels: {{- include "morphgrid.labels" $ | nindent 4 }}
spec:
  {{- /* Rounded up, so one worker may always go. */}}
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "morphgrid.poolSelector" (list $ $name) | nindent 6 }}
{{- end }}
