repo:
  namespace: hwassay
  api: v2.0
