restart:
  salt.function:
    - name: service.restart
    - tgt: {{ pillar['host'] }}
    - arg: [nginx]
