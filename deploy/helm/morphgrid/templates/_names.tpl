{{/* It always holds "morphgrid", which the alert rules look for in the names of scrape jobs. */}}
{{- define "morphgrid.name" -}}
{{ .Release.Name }}{{ if not (contains "morphgrid" .Release.Name) }}-morphgrid{{ end }}
{{- end }}

{{- define "morphgrid.host" -}}
{{ include "morphgrid.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "morphgrid.scheme" -}}
{{ ternary "https" "http" .Values.tls.enabled }}
{{- end }}

{{- define "morphgrid.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "morphgrid.tokenSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "morphgrid.name" .) "-tokens") }}
{{- end }}

{{- define "morphgrid.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "morphgrid.name" .) "-tls") }}
{{- end }}

{{- define "morphgrid.releaseSelector" -}}
app.kubernetes.io/name: morphgrid
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "morphgrid.coordinatorSelector" -}}
{{ include "morphgrid.releaseSelector" . }}
app.kubernetes.io/component: coordinator
{{- end }}

{{- define "morphgrid.workerSelector" -}}
{{ include "morphgrid.releaseSelector" . }}
app.kubernetes.io/component: worker
{{- end }}

{{- define "morphgrid.labels" -}}
{{ include "morphgrid.releaseSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* A container's argument or variable, in which Kubernetes must not expand $(NAME). */}}
{{- define "morphgrid.literal" -}}
{{ . | replace "$" "$$" | toJson }}
{{- end }}
