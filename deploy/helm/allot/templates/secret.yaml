{{- if not .Values.existingSecret }}
{{- $live := lookup "v1" "Secret" .Release.Namespace (include "allot.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $live | quote }}
{{- end }}
