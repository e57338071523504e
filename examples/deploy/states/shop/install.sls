remember:
  cmd.run:
    - name: cp /etc/shop/image /etc/shop/image.previous
    - onlyif: test -e /etc/shop/image

/etc/shop/image:
  file.managed:
    - contents: {{ pillar['image'] }}
    - makedirs: True

shop:
  service.running:
    - watch:
        - file: /etc/shop/image
