sync:
  salt.function:
    - name: saltutil.sync_all
    - tgt: role:web
    - tgt_type: grain

activate:
  salt.state:
    - tgt: role:web
    - tgt_type: grain
    - sls: app
    - require: [sync]
