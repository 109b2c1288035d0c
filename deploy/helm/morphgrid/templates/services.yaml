# Whichever coordinator a connection reaches passes it on to the leader.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "morphgrid.name" . }}
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "morphgrid.coordinatorSelector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 7700, targetPort: leader-grpc}
    - {name: {{ include "morphgrid.scheme" . }}, port: 7701, targetPort: leader-http}
{{- range $component := list "coordinator" "worker" }}
---
# Lists each pod, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "morphgrid.name" $ }}-{{ $component }}
  labels:
    {{- include "morphgrid.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include (printf "morphgrid.%sSelector" $component) $ | nindent 4 }}
  ports:
    - {name: metrics, port: 7701, targetPort: http}
{{- end }}
