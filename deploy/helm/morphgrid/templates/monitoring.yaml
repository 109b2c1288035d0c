{{- $name := include "morphgrid.name" . }}
{{- $labels := merge (include "morphgrid.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
{{- range $component, $token := dict "coordinator" "viewer" "worker" "worker-viewer" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include (printf "morphgrid.%sSelector" $component) $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 15s
      authorization:
        credentials: {name: {{ include "morphgrid.tokenSecret" $ | quote }}, key: {{ $token }}}
      {{- if and $.Values.tls.enabled (eq $component "coordinator") }}
      scheme: https
      tlsConfig:
        serverName: {{ include "morphgrid.host" $ }}
        ca:
          secret: {name: {{ include "morphgrid.tlsSecret" $ | quote }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{- merge $labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  morphgrid.json: {{ .Files.Get "files/grafana.json" | toJson }}
{{- end }}
