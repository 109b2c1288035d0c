# Neither has any right in Kubernetes. They are apart so that a cloud identity of the coordinator is not the targets' too.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "morphgrid.name" . }}-coordinator
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
  {{- with .Values.coordinator.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "morphgrid.name" . }}-worker
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
automountServiceAccountToken: false
