namespace: shop
resources: [shop.yaml]
