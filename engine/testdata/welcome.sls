greet:
  crm.greet:
    - name: {{ pillar.user }}
    - plan: {{ event.data.plan }}
