{{- $secrets := "/run/secrets/morphgrid" }}
{{- range $name, $pool := include "morphgrid.pools" . | fromJson }}
{{- $selector := include "morphgrid.poolSelector" (list $ $name) }}
{{- if $pool.gpus }}
{{- $_ := set $pool "tolerations" (append $pool.tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") | uniq) }}
{{- end }}
{{- /* A worker's folders hold nothing that must be kept, but would stop a node autoscaler from removing its node. */}}
{{- $_ := merge $pool.podAnnotations (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "morphgrid.poolName" (list $ $name) }}
  labels: {{- merge ($selector | fromYaml) (include "morphgrid.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- if not $pool.autoscaling.enabled }}
  replicas: {{ int $pool.replicas }}
  {{- end }}
  {{- /* No surge: where workers hold all the cores or GPUs, a further one could never start. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge ($selector | fromYaml) $pool.podLabels | toYaml | nindent 8 }}
      annotations: {{- include "morphgrid.podAnnotations" (list $ $pool) | nindent 8 }}
    spec:
      serviceAccountName: {{ include "morphgrid.name" $ }}-worker
      {{- /* After draining, it needs a moment to hand back the rest. */}}
      terminationGracePeriodSeconds: {{ add $pool.drainSeconds 15 }}
      {{- include "morphgrid.podSettings" (list $ $pool) | nindent 6 }}
      containers:
        - name: worker
          {{- include "morphgrid.containerSettings" (list $ $pool) | nindent 10 }}
          args:
            - worker
            - --data=/var/lib/morphgrid
            - --coordinator={{ include "morphgrid.host" $ }}:7700
            - --http=0.0.0.0:7701
            - --name=$(POD_NAME)
            - --pool={{ $name }}
            - --jobs={{ int $pool.cpus }}
            - --memory={{ $pool.memory }}B
            {{- if not $pool.gpus }}
            {{- /* A CUDA image can see all of a node's GPUs without having asked for any. */}}
            - --gpus=none
            {{- end }}
            {{- range include "morphgrid.poolLabels" $pool | fromJsonArray }}
            - {{ include "morphgrid.literal" (print "--label=" .) }}
            {{- end }}
            - --drain={{ int $pool.drainSeconds }}s
            - --log-format={{ $.Values.logs.format }}
            - --log-level={{ $.Values.logs.level }}
            - --worker-token-file={{ $secrets }}/tokens/worker
            - --viewer-token-file={{ $secrets }}/tokens/worker-viewer
            {{- if $.Values.tls.enabled }}
            - --tls-ca={{ $secrets }}/tls/ca.crt
            - --tls-name={{ include "morphgrid.host" $ }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- range $pool.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 7701}
          {{- include "morphgrid.probes" "http" | nindent 10 }}
          resources: {{- include "morphgrid.poolResources" $pool | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/morphgrid}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            - {name: secrets, mountPath: {{ $secrets }}, readOnly: true}
            {{- range $pool.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: data, emptyDir: {sizeLimit: {{ $pool.disk }}}}
        - {name: tmp, emptyDir: {}}
        {{- /* The usual 64 MB are too few for PyTorch's data loaders. This counts as the pod's memory. */}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: {{ $pool.memory }}}}
        - name: secrets
          projected:
            sources:
              {{- include "morphgrid.secretFiles" (list (include "morphgrid.tokenSecret" $) "tokens" "worker" "worker-viewer") | nindent 14 }}
              {{- if $.Values.tls.enabled }}
              {{- include "morphgrid.secretFiles" (list (include "morphgrid.tlsSecret" $) "tls" "ca.crt") | nindent 14 }}
              {{- end }}
        {{- range $pool.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
