page:
  http.query:
    - name: {{ pillar['pager_url'] }}
    - method: POST
    - data: "Down: {{ pillar['hosts'] | join(', ') }}"
    - status: 200
