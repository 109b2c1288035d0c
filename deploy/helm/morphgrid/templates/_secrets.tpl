{{/*
The data of the generated Secrets, as JSON. What the cluster already holds is kept. What is new is remembered in the
root, so that every template of one rendering sees the same.
*/}}

{{- define "morphgrid.tokens" -}}
{{- if not (hasKey . "generatedTokens") }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (include "morphgrid.tokenSecret" .)).data | default dict }}
{{- $tokens := dict }}
{{- range list "client" "worker" "viewer" "worker-viewer" }}
{{- $_ := set $tokens . (get $stored . | default (randAlphaNum 48 | b64enc)) }}
{{- end }}
{{- $_ := set . "generatedTokens" $tokens }}
{{- end }}
{{- toJson .generatedTokens }}
{{- end }}

{{/* The authority outlives a change of names, so that clients can keep their copy of it. */}}
{{- define "morphgrid.certificates" -}}
{{- if not (hasKey . "generatedCertificates") }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "morphgrid.tlsSecret" .)).data | default dict }}
{{- $host := include "morphgrid.host" . }}
{{- $names := concat (list $host (trimSuffix ".svc" $host) (include "morphgrid.name" .) "localhost") .Values.tls.extraNames }}
{{- $listed := join "," $names | b64enc }}
{{- if ne (get $data "names") $listed }}
{{- $days := 3650 }}
{{- $authority := "" }}
{{- if hasKey $data "ca.key" }}
{{- $authority = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
{{- else }}
{{- $authority = genCA "morphgrid authority" $days }}
{{- end }}
{{- $own := genSignedCert "morphgrid" (list "127.0.0.1") $names $days $authority }}
{{- $data = dict "names" $listed "ca.crt" (b64enc $authority.Cert) "ca.key" (b64enc $authority.Key) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end }}
{{- $_ := set . "generatedCertificates" $data }}
{{- end }}
{{- toJson .generatedCertificates }}
{{- end }}

{{- define "morphgrid.secretsChecksum" -}}
{{- $secrets := list }}
{{- if not .Values.tokens.existingSecret }}
{{- $secrets = append $secrets (include "morphgrid.tokens" .) }}
{{- end }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $secrets = append $secrets (include "morphgrid.certificates" .) }}
{{- end }}
{{- join "" $secrets | sha256sum }}
{{- end }}
