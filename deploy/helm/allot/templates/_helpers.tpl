{{- define "allot.name" -}}
{{- $name := ternary .Release.Name (printf "%s-allot" .Release.Name) (contains "allot" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "allot.selector" -}}
app.kubernetes.io/name: allot
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "allot.labels" -}}
{{ include "allot.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of each object in the release's namespace. */}}
{{- define "allot.metadata" -}}
name: {{ include "allot.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "allot.labels" . | nindent 2 }}
{{- end -}}

{{- define "allot.replicas" -}}
{{- .Values.replicas | default (ternary 2 1 (eq .Values.mode "scheduling")) -}}
{{- end -}}

{{- define "allot.configMap" -}}
{{- .Values.existingConfigMap | default (include "allot.name" .) -}}
{{- end -}}

{{- define "allot.secret" -}}
{{- .Values.existingSecret | default (include "allot.name" .) -}}
{{- end -}}
