{{- /* The rules that span several values. values.schema.json has those for single ones. */}}
{{- $name := include "morphgrid.name" . }}
{{- if gt (len $name) 40 }}
{{- fail (printf "the release's name is too long: %q may have 40 characters at most" $name) }}
{{- end }}

{{- if and (gt (int .Values.coordinator.replicas) 1) (not .Values.etcd.endpoints) }}
{{- fail "coordinator.replicas above 1 needs etcd.endpoints and s3.url: coordinators elect their leader in etcd" }}
{{- end }}
{{- if and .Values.etcd.endpoints (not .Values.s3.url) }}
{{- fail "etcd.endpoints needs s3.url: etcd holds only small records, and all coordinators must see the same files" }}
{{- end }}
{{- range $key := list "prefix" "caSecret" "certificateSecret" "loginSecret" }}
{{- if and (get $.Values.etcd $key) (not $.Values.etcd.endpoints) }}
{{- fail (printf "etcd.%s needs etcd.endpoints" $key) }}
{{- end }}
{{- end }}
{{- range $key, $value := .Values.s3 }}
{{- if and $value (not $.Values.s3.url) }}
{{- fail (printf "s3.%s needs s3.url" $key) }}
{{- end }}
{{- end }}

{{- if and (or .Values.tls.existingSecret .Values.tls.extraNames) (not .Values.tls.enabled) }}
{{- fail "tls.existingSecret and tls.extraNames need tls.enabled=true" }}
{{- end }}
{{- if and .Values.tls.existingSecret .Values.tls.extraNames }}
{{- fail "tls.extraNames is for the generated certificate, and cannot change that of tls.existingSecret" }}
{{- end }}

{{- range $poolName, $pool := include "morphgrid.pools" . | fromJson }}
{{- $fullName := include "morphgrid.poolName" (list $ $poolName) }}
{{- if gt (len $fullName) 63 }}
{{- fail (printf "the name of pools.%s is too long: %q may have 63 characters at most" $poolName $fullName) }}
{{- end }}
{{- if gt (int $pool.autoscaling.minReplicas) (int $pool.autoscaling.maxReplicas) }}
{{- fail (printf "pools.%s.autoscaling.minReplicas is above its maxReplicas" $poolName) }}
{{- end }}
{{- range $pool.resources }}
{{- if hasKey . "nvidia.com/gpu" }}
{{- fail (printf "pools.%s.resources names nvidia.com/gpu: set pools.%s.gpus instead, which tells the coordinator too" $poolName $poolName) }}
{{- end }}
{{- end }}
{{- end }}
