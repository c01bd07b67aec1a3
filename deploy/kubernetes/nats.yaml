# Three `gale server`s, as a cluster that survives the loss of one.
apiVersion: v1
kind: Service
metadata:
  name: gale-nats
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the servers must find each other before they are ready
  selector: {app.kubernetes.io/name: gale, app.kubernetes.io/component: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gale-nats
spec:
  serviceName: gale-nats
  replicas: 3 # those in --peers
  podManagementPolicy: Parallel
  minReadySeconds: 60 # the probe cannot tell when a server has caught up, so an update waits
  selector:
    matchLabels: {app.kubernetes.io/name: gale, app.kubernetes.io/component: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gale, app.kubernetes.io/component: nats}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be GALE_* variables, which gale reads as flags
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gale, app.kubernetes.io/component: nats}
      containers:
        - name: nats
          image: gale:local
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - server
            - --listen=0.0.0.0:4222
            - --peers=gale-nats-0.gale-nats:4222,gale-nats-1.gale-nats:4222,gale-nats-2.gale-nats:4222
          env:
            # Below the volume's root, which belongs to another user.
            - {name: GALE_DATA, value: /data/gale}
            - {name: GALE_LOG_FORMAT, value: json}
            - name: GALE_TOKEN
              valueFrom:
                secretKeyRef: {name: gale, key: token}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
          readinessProbe:
            tcpSocket: {port: client}
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gale-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gale, app.kubernetes.io/component: nats}
