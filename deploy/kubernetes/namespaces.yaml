# Whoever can make pods in a namespace can read its Secrets. So the hub's own lie in another one than the sessions.
apiVersion: v1
kind: Namespace
metadata:
  name: paddock
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: paddock-sessions
  labels:
    pod-security.kubernetes.io/enforce: restricted
