# A hub in the namespace `paddock`, and its sessions in `paddock-sessions`. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - hub.yaml
  - role.yaml
  - network-policies.yaml
  - quota.yaml
configMapGenerator:
  # Its name gets a hash, so a changed template restarts the hub.
  - name: paddock-template
    namespace: paddock
    files: [session.yaml]
