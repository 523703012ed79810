# For clients.
apiVersion: v1
kind: Service
metadata:
  name: titan
spec:
  selector: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
  ports:
    - {name: https, port: 7400, targetPort: https}
---
# For --join. It must list servers that are not ready, or none ever would be.
apiVersion: v1
kind: Service
metadata:
  name: titan-server
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
  ports:
    - {name: https, port: 7400, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: titan-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: titan-server
spec:
  serviceName: titan-server
  replicas: 3
  # One server alone is never ready, so they must not wait for each other.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: server}
      containers:
        - name: titan
          image: titan
          args:
            - server
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/titan/data
            - --credentials=/etc/titan/server.pem
            - --bind=0.0.0.0
            - --advertise=$(POD_IP)
            - --bootstrap-expect=3
            - --join=titan-server
            - --log-format=json
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: https, containerPort: 7400}
            - {name: cluster, containerPort: 7401}
            - {name: gossip-tcp, containerPort: 7402}
            - {name: gossip-udp, containerPort: 7402, protocol: UDP}
          # A large snapshot takes a while to load.
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/titan}
            # No subPath, which would hide a renewed certificate.
            - {name: credentials, mountPath: /etc/titan, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: titan-server, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
