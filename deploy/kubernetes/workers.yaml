apiVersion: apps/v1
kind: Deployment
metadata:
  name: titan-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: titan, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      # The Service named titan would otherwise set TITAN_PORT and its like.
      enableServiceLinks: false
      # Above --drain-timeout.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: titan
          image: titan
          args:
            - worker
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/titan/data
            - --credentials=/etc/titan/worker.pem
            - --bind=0.0.0.0
            - --advertise=$(POD_IP)
            - --port=7403
            - --join=titan-server
            # The default is the CPUs of the whole machine.
            - --slots=4
            - --log-format=json
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: gossip-tcp, containerPort: 7403}
            - {name: gossip-udp, containerPort: 7403, protocol: UDP}
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/titan}
            - {name: credentials, mountPath: /etc/titan, readOnly: true}
      volumes:
        - name: data
          emptyDir: {}
        - name: credentials
          secret: {secretName: titan-worker, defaultMode: 0440}
