apiVersion: v1
kind: ServiceAccount
metadata:
  name: paddock
  namespace: paddock
---
# Sign-ins, and the record of each session. A hub that loses this removes all its sessions.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: paddock-state
  namespace: paddock
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      # Download links can hold 4 GiB of copies.
      storage: 5Gi
---
apiVersion: v1
kind: Service
metadata:
  name: paddock
  namespace: paddock
spec:
  selector:
    app.kubernetes.io/name: paddock
  ports:
    - name: http
      port: 8765
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paddock
  namespace: paddock
spec:
  # Each session is connected to one process, so there is never a second.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock
  template:
    metadata:
      labels:
        app.kubernetes.io/name: paddock
    spec:
      serviceAccountName: paddock
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hub
          image: paddock:local
          # The image's entry point sets up a workspace and credentials, and the hub has neither. Some volume drivers
          # open every folder to the group at each mount, and Paddock refuses such a folder as its own.
          command: [tini, --, sh, -c, 'mkdir -p "$PADDOCK_HOME" && chmod -R go= "$PADDOCK_HOME" && exec "$@"', sh]
          args: [paddock, serve, --host=0.0.0.0, --kubernetes=/etc/paddock/session.yaml]
          env:
            - name: PADDOCK_HOME
              value: /state/paddock
            - name: PADDOCK_HUB_URL
              value: http://paddock.paddock.svc:8765
            - name: PADDOCK_HUB_NAME
              value: paddock
          envFrom:
            # Yours to make: the PIN, the signing secret, the public URL and any limits.
            - secretRef:
                name: paddock
          ports:
            - name: http
              containerPort: 8765
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 6
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: state, mountPath: /state }
            - { name: template, mountPath: /etc/paddock, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: paddock-state
        - name: template
          configMap:
            name: paddock-template
        - name: tmp
          emptyDir: {}
