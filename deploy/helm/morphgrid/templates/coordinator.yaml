{{- $name := print (include "morphgrid.name" .) "-coordinator" }}
{{- $coordinator := .Values.coordinator }}
{{- $etcd := .Values.etcd }}
{{- $secrets := "/run/secrets/morphgrid" -}}
apiVersion: apps/v1
{{- /* A StatefulSet never runs two pods on one volume. A Deployment replaces those of a lost node without waiting for it. */}}
kind: {{ empty $etcd.endpoints | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "morphgrid.labels" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
spec:
  replicas: {{ int $coordinator.replicas }}
  {{- if $etcd.endpoints }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- else }}
  serviceName: {{ $name }}
  {{- /* Otherwise a pod that never gets ready would hold up the upgrade that mends it. */}}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "morphgrid.coordinatorSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "morphgrid.coordinatorSelector" . | fromYaml) $coordinator.podLabels | toYaml | nindent 8 }}
      annotations: {{- include "morphgrid.podAnnotations" (list . $coordinator) | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "morphgrid.podSettings" (list . $coordinator) | nindent 6 }}
      {{- if $etcd.endpoints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "morphgrid.coordinatorSelector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: coordinator
          {{- include "morphgrid.containerSettings" (list . $coordinator) | nindent 10 }}
          args:
            - coordinator
            - --data=/var/lib/morphgrid
            - --listen=0.0.0.0:7700
            - --http=0.0.0.0:7701
            - --leader-listen=0.0.0.0:7710
            - --leader-http=0.0.0.0:7711
            - --advertise=$(POD_IP):7700
            - --log-format={{ .Values.logs.format }}
            - --log-level={{ .Values.logs.level }}
            - --token-file={{ $secrets }}/tokens/client
            - --worker-token-file={{ $secrets }}/tokens/worker
            - --viewer-token-file={{ $secrets }}/tokens/viewer
            {{- if .Values.tls.enabled }}
            - --tls-cert={{ $secrets }}/tls/tls.crt
            - --tls-key={{ $secrets }}/tls/tls.key
            {{- end }}
            {{- with .Values.s3.url }}
            - {{ include "morphgrid.literal" (print "--blobs=" .) }}
            {{- end }}
            {{- if $etcd.endpoints }}
            - {{ include "morphgrid.literal" (print "--etcd=" (join "," $etcd.endpoints)) }}
            - {{ include "morphgrid.literal" (print "--etcd-prefix=" ($etcd.prefix | default (printf "/morphgrid/%s/%s" .Release.Namespace .Release.Name))) }}
            {{- if not $etcd.compaction }}
            - --etcd-no-compaction
            {{- end }}
            {{- if $etcd.caSecret }}
            - --etcd-ca={{ $secrets }}/etcd/ca.crt
            {{- end }}
            {{- if $etcd.certificateSecret }}
            - --etcd-cert={{ $secrets }}/etcd/tls.crt
            - --etcd-key={{ $secrets }}/etcd/tls.key
            {{- end }}
            {{- if $etcd.loginSecret }}
            - --etcd-password-file={{ $secrets }}/etcd/password
            {{- end }}
            {{- end }}
            {{- include "morphgrid.poolDeclarations" . | trim | nindent 12 }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with $coordinator.webhookSecret }}
            - name: MORPHGRID_WEBHOOK
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
            {{- with $etcd.loginSecret }}
            - name: MORPHGRID_ETCD_USER
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}
            {{- end }}
            {{- with .Values.s3.region }}
            - name: AWS_REGION
              value: {{ include "morphgrid.literal" . }}
            {{- end }}
            {{- with .Values.s3.endpoint }}
            - name: AWS_ENDPOINT_URL
              value: {{ include "morphgrid.literal" . }}
            {{- end }}
            {{- range $coordinator.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.s3.credentialsSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 7700}
            - {name: http, containerPort: 7701}
            - {name: leader-grpc, containerPort: 7710}
            - {name: leader-http, containerPort: 7711}
          {{- include "morphgrid.probes" (include "morphgrid.scheme" .) | nindent 10 }}
          resources: {{- toYaml $coordinator.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/morphgrid}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: {{ $secrets }}, readOnly: true}
            {{- range $coordinator.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          {{- if $etcd.endpoints }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ $name }}}
          {{- end }}
        - {name: tmp, emptyDir: {}}
        - name: secrets
          projected:
            sources:
              {{- include "morphgrid.secretFiles" (list (include "morphgrid.tokenSecret" .) "tokens" "client" "worker" "viewer") | nindent 14 }}
              {{- if .Values.tls.enabled }}
              {{- include "morphgrid.secretFiles" (list (include "morphgrid.tlsSecret" .) "tls" "tls.crt" "tls.key") | nindent 14 }}
              {{- end }}
              {{- with $etcd.caSecret }}
              {{- include "morphgrid.secretFiles" (list . "etcd" "ca.crt") | nindent 14 }}
              {{- end }}
              {{- with $etcd.certificateSecret }}
              {{- include "morphgrid.secretFiles" (list . "etcd" "tls.crt" "tls.key") | nindent 14 }}
              {{- end }}
              {{- with $etcd.loginSecret }}
              {{- include "morphgrid.secretFiles" (list . "etcd" "password") | nindent 14 }}
              {{- end }}
        {{- range $coordinator.volumes }}
        - {{ toJson . }}
        {{- end }}
