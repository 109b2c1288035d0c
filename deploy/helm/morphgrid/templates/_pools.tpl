{{/* JSON: each pool by its name, with the defaults filled in. */}}
{{- define "morphgrid.pools" -}}
{{- $pools := dict }}
{{- range $name, $given := .Values.pools }}
{{- if kindIs "map" $given }}
{{- $_ := set $pools $name (mergeOverwrite (deepCopy $.Values.poolDefaults) (deepCopy $given)) }}
{{- end }}
{{- end }}
{{- toJson $pools }}
{{- end }}

{{/* Takes the root and a pool's name. */}}
{{- define "morphgrid.poolName" -}}
{{ include "morphgrid.name" (first .) }}-worker-{{ last . }}
{{- end }}

{{/* Takes the root and a pool's name. */}}
{{- define "morphgrid.poolSelector" -}}
{{ include "morphgrid.workerSelector" (first .) }}
morphgrid/pool: {{ last . | quote }}
{{- end }}

{{/* JSON: a pool's labels, each as KEY or KEY=VALUE. */}}
{{- define "morphgrid.poolLabels" -}}
{{- $labels := list }}
{{- range $key, $value := .labels }}
{{- $labels = append $labels (empty $value | ternary $key (print $key "=" $value)) }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{/* A campaign counts toward the first pool that can take it, so those that can grow come first. */}}
{{- define "morphgrid.poolDeclarations" -}}
{{- range $scales := list true false }}
{{- range $name, $pool := include "morphgrid.pools" $ | fromJson }}
{{- if eq $pool.autoscaling.enabled $scales }}
{{- $words := list (printf "--declare-pool=%s cpus=%d memory=%sB gpus=%d" $name (int $pool.cpus) $pool.memory (int $pool.gpus)) }}
{{- range include "morphgrid.poolLabels" $pool | fromJsonArray }}
{{- $words = append $words (print "label=" .) }}
{{- end }}
- {{ include "morphgrid.literal" (join " " $words) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
No limit on cores, where a throttled target would run out of time. Nor on memory: the worker ends a target that takes
too much, whereas the kernel would end the whole worker.
*/}}
{{- define "morphgrid.poolResources" -}}
{{- $resources := dict "requests" (dict "cpu" .cpus "memory" .memory) }}
{{- if .gpus }}
{{- $_ := set $resources "limits" (dict "nvidia.com/gpu" .gpus) }}
{{- end }}
{{- mergeOverwrite $resources .resources | toYaml }}
{{- end }}
