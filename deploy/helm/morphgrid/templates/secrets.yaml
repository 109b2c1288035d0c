{{- if not .Values.tokens.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "morphgrid.tokenSecret" . }}
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
data: {{- include "morphgrid.tokens" . | fromJson | toYaml | nindent 2 }}
{{- end }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "morphgrid.tlsSecret" . }}
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
type: kubernetes.io/tls
data: {{- include "morphgrid.certificates" . | fromJson | toYaml | nindent 2 }}
{{- end }}
