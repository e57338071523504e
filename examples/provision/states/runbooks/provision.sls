{% set minion = pillar['minion'] %}

# A new machine's package manager is often still busy, or its network not yet up.
highstate:
  salt.state:
    - tgt: [{{ minion }}]
    - tgt_type: list
    - highstate: True
    - retry: {attempts: 3, interval: 60}

# Other jobs can now pass over unfinished machines, with `-G provisioned:True`.
mark:
  salt.function:
    - name: grains.setval
    - tgt: [{{ minion }}]
    - tgt_type: list
    - arg: [provisioned, True]
    - require: [highstate]

# For further rules: an inventory, a load balancer, monitoring.
announce:
  event.send:
    - name: provision/{{ minion }}/done
    - data: {id: "{{ minion }}"}
    - require: [mark]
