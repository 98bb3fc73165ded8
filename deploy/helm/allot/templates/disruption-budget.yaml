{{- if and (eq .Values.mode "scheduling") (gt (include "allot.replicas" . | int) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "allot.selector" . | nindent 6 }}
{{- end }}
