{{- if not .Values.etcd.endpoints }}
{{- /* Not a claim template of the StatefulSet, whose size no upgrade could change. */ -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "morphgrid.name" . }}-coordinator
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.coordinator.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.coordinator.volume.size }}
{{- end }}
