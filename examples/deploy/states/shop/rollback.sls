/etc/shop/image:
  file.managed:
    - source: /etc/shop/image.previous

shop:
  service.running:
    - watch:
        - file: /etc/shop/image
