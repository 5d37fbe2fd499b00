# These hold only where the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sessions
  namespace: paddock-sessions
spec:
  podSelector: {}
  # With no ingress rule nothing can connect to a session, not even another one.
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: paddock
          podSelector:
            matchLabels:
              app.kubernetes.io/name: paddock
      ports:
        - { protocol: TCP, port: 8765 }
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - { protocol: UDP, port: 53 }
        - { protocol: TCP, port: 53 }
    # Public addresses, for the clone and for the hosts that you grant. The cluster and the cloud's metadata stay closed.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports:
        - { protocol: TCP, port: 22 }
        - { protocol: TCP, port: 80 }
        - { protocol: TCP, port: 443 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hub
  namespace: paddock
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: paddock
  # Its egress is open, since the API server's address differs from cluster to cluster.
  policyTypes: [Ingress]
  ingress:
    - ports:
        - { protocol: TCP, port: 8765 }
