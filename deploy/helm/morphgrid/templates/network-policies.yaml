{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "morphgrid.name" . }}-coordinator
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "morphgrid.coordinatorSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7700}, {port: 7701}, {port: 7710}, {port: 7711}]
      {{- with $policy.clients }}
      from:
        - podSelector:
            matchLabels: {{- include "morphgrid.releaseSelector" $ | nindent 14 }}
        {{- range . }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "morphgrid.name" . }}-worker
  labels: {{- include "morphgrid.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "morphgrid.workerSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7701}]
      {{- with $policy.clients }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- include "morphgrid.coordinatorSelector" . | nindent 14 }}
      ports: [{port: 7700}, {port: 7710}]
    # To any address, as a cluster's resolver may be a pod, the node or a link-local address.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if $policy.workerInternet }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              # Private networks.
              - 10.0.0.0/8
              - 172.16.0.0/12
              - 192.168.0.0/16
              # Where clouds have their metadata and host services.
              - 169.254.0.0/16
              - 100.64.0.0/10
              - 192.0.0.0/24
              - 168.63.129.16/32
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 80}, {port: 443}]
    {{- end }}
    {{- range $policy.workerEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
