# Our own images must be signed. One public image is allowed as it is, and nothing else.
apiVersion: ravelin/v1
kind: Configuration
images:
  rules:
    - images: [111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop/*]
      denyTags: [latest]
      # Replace this file with your own: cosign public-key --key awskms:///alias/release
      signedBy: [{key: release.pub}]
      # With deny, a new vulnerability would stop the replacement pods of a running service.
      findings: {warn: HIGH}
    - images: [docker.io/library/busybox]
      pin: false
  exemptions:
    namespaces: [kube-system]
