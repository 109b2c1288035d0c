{{/* What the pods of coordinators and workers have in common. Each takes the root, and the coordinator's or a pool's values. */}}

{{- define "morphgrid.podAnnotations" -}}
{{- $root := first . }}
{{- /* Secrets are read at the start only, so new ones need new pods. */}}
{{- $own := dict "checksum/secrets" (include "morphgrid.secretsChecksum" $root) }}
{{- merge $own (last .).podAnnotations | toYaml }}
{{- end }}

{{- define "morphgrid.podSettings" -}}
{{- $root := first . -}}
automountServiceAccountToken: false
{{- /* A Service named morphgrid would set MORPHGRID_* variables, which are flags. */}}
enableServiceLinks: false
{{- $context := dict }}
{{- range $key, $value := $root.Values.podSecurityContext }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $context $key $value }}{{ end }}
{{- end }}
securityContext: {{ toJson $context }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "morphgrid.containerSettings" -}}
{{- $root := first . -}}
image: {{ (last .).image | default (include "morphgrid.image" $root) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the scheme. Liveness is patient, as targets may keep every core of the node busy. */}}
{{- define "morphgrid.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ upper . }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /readyz, port: http, scheme: {{ upper . }}}
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ upper . }}}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}

{{/* A source of a projected volume. Takes a Secret's name, a folder, and the only keys that the pod may see. */}}
{{- define "morphgrid.secretFiles" -}}
- secret:
    name: {{ first . | quote }}
    items:
      {{- range slice . 2 }}
      - {key: {{ . }}, path: {{ index $ 1 }}/{{ . }}}
      {{- end }}
{{- end }}
