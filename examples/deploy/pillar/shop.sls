shop:
  repository: https://github.com/example/shop.git
  registry: registry.example.com/shop
  # On each web server. Its compose.yaml says `image: ${IMAGE}`.
  directory: /srv/shop
