{% if data['name'] == 'runbooks.patch' %}
report:
  caller.cmd.run:
    - args:
        - cmd: logger -t natron patching failed in run {{ data['id'] }}
{% endif %}
