apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gale
resources:
  - namespace.yaml
  - nats.yaml # leave it out to use a NATS of your own, and change GALE_NATS in worker.yaml
  - worker.yaml
images:
  - {name: gale, newName: gale, newTag: local} # where you have pushed the image
