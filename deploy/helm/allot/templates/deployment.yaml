{{- $name := include "allot.name" . }}
{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := list $name $service (printf "%s.svc" $service) (printf "%s.svc.cluster.local" $service) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "allot.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "allot.replicas" . }}
  selector:
    matchLabels:
      {{- include "allot.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "allot.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service called allot would otherwise set variables that start with ALLOT_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: allot
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --kube
            - --listen=0.0.0.0:8080
            - --read={{ .Values.read }}
            - {{ printf "--allow-host=%s" (concat $hosts (.Values.allowHosts | default list) | join ",") | quote }}
            {{- if eq .Values.mode "scheduling" }}
            - --schedule
            - --namespace={{ .Release.Namespace }}
            - --config-map={{ include "allot.configMap" . }}
            - --scheduler-name={{ .Values.schedulerName }}
            - --lease-duration={{ .Values.leaseDuration }}
            - --gang-timeout={{ .Values.gangTimeout }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: ALLOT_ADMIN_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ include "allot.secret" . | quote }}
                  key: token
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
      {{- if eq .Values.mode "scheduling" }}
      # Only preferred, so that a cluster of one node runs both, and an upgrade can add a third.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "allot.selector" . | nindent 20 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
