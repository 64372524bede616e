shop:
  target: local
  outputs:
    local:
      type: silt
      warehouse: warehouse
      schema: shop
      threads: 4
