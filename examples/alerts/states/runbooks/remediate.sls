{% from 'pager.jinja' import page with context %}
{% set remedy = pillar['remedies'].get(pillar['alert']) %}

{% if remedy %}
remedy:
  salt.function:
    - name: cmd.run
    - tgt: [{{ pillar['host'] }}]
    - tgt_type: list
    - arg: [{{ remedy | json }}]

resolved:
  salt.wait_for_event:
    - name: salt/netapi/hook/alerts
    - match: any(data.post.alerts, .fingerprint == pillar.fingerprint && .status == "resolved")
    - timeout: {{ pillar['time_to_resolve'] }}
    - require: [remedy]
{% endif %}

page:
  http.query:
    {{ page(pillar['alert'] ~ ' on ' ~ pillar['host'] ~ (' outlasts its remedy' if remedy else ''), pillar['fingerprint']) }}
    {% if remedy %}
    - onfail: [remedy, resolved]
    {% endif %}
