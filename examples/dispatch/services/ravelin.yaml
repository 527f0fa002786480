apiVersion: ravelin/v1
kind: Configuration
dispatch:
  webhookConfigurations: [hooks.yaml]
  # Calls each Service through the apiserver, which does not verify the hook's certificate.
  serviceProxy: true
