apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  defaults: {enforce: baseline, warn: restricted}
clusters:
  "prod":
    context: "local"
    callers:
      pathTokens: [sha256:778d7923970a64bb22d0faac0e514389b16ff931d2f6f7682d6270755014745a]
      bearerTokens: [sha256:810644d5fd5ca6fa4ce6c4fe923c4e3e07ea3cc76fe5ad254e0cc1db9337f8f3]
    podSecurity: {warnOnly: true} # remove to enforce
