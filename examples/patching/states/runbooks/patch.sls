upgrade:
  salt.function:
    - name: pkg.upgrade
    - tgt: role:{{ pillar['group'] }}
    - tgt_type: grain
    - batch: 1
    - failhard: True

{% if pillar['reboot'] %}
reboot:
  salt.function:
    - name: system.reboot
    - tgt: role:{{ pillar['group'] }}
    - tgt_type: grain
    - batch: 1
    - batch_wait: 2m
    - expect_restart: True
    - require: [upgrade]
{% endif %}
