{% set minion = pillar['batch'][0] %}

upgrade:
  salt.function:
    - name: pkg.upgrade
    - tgt: {{ minion }}

{% if pillar['reboot'] %}
reboot:
  salt.function:
    - name: system.reboot
    - tgt: {{ minion }}
    - expect_restart: True
    - when: len(steps.upgrade.changes.ret[pillar.batch[0]]) > 0
    - require: [upgrade]

back:
  salt.wait_for_event:
    - name: salt/minion/*/start
    - id_list: [{{ minion }}]
    - timeout: 15m
    - when: steps.reboot.ran
    - require: [reboot]
{% endif %}

healthy:
  salt.function:
    - name: cmd.run
    - tgt: {{ minion }}
    - arg: [systemctl is-system-running --wait]
    - require: [{{ 'back' if pillar['reboot'] else 'upgrade' }}]
