{{- if and (eq .Values.mode "scheduling") (not .Values.existingConfigMap) }}
{{- /* Admins edit it in the cluster, so the value replaces it only when the value has changed. */}}
{{- $digest := sha256sum .Values.config }}
{{- $live := lookup "v1" "ConfigMap" .Release.Namespace (include "allot.name" .) }}
{{- $data := dict "allot.yaml" .Values.config }}
{{- if eq $digest (dig "metadata" "annotations" "allot/config-digest" "" $live) }}
{{- $data = $live.data | default $data }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
  annotations:
    allot/config-digest: {{ $digest | quote }}
data: {{ toJson $data }}
{{- end }}
