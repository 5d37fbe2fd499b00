# The pod of each session. The hub adds its name, its labels, `paddock join` and a secret.
apiVersion: v1
kind: Pod
metadata:
  namespace: paddock-sessions
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 10
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: session
      # kustomize's `images` does not reach into this file.
      image: paddock:local
      # Options for `paddock join`. Landlock cannot give the sandbox a /tmp of its own, so it gets the container's.
      args: [--writable-root=/tmp]
      resources:
        requests: { cpu: 250m, memory: 512Mi, ephemeral-storage: 256Mi }
        limits: { memory: 4Gi, ephemeral-storage: 4Gi }
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      volumeMounts:
        - { name: workspace, mountPath: /workspace }
  volumes:
    # The hub makes this claim itself, so that it outlives the pod and goes with the session.
    - name: workspace
      ephemeral:
        volumeClaimTemplate:
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests:
                storage: 5Gi
