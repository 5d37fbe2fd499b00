# Room for the hub's default of 20 sessions, each as large as session.yaml asks.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: sessions
  namespace: paddock-sessions
spec:
  hard:
    pods: "20"
    persistentvolumeclaims: "20"
    requests.cpu: "5"
    requests.memory: 10Gi
    requests.storage: 100Gi
    limits.memory: 80Gi
