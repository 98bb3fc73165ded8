apiVersion: v1
kind: Service
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  # A sign-in is known only to the replica that took it.
  sessionAffinity: ClientIP
  selector:
    {{- include "allot.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
