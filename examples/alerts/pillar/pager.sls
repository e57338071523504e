pager:
  url: https://pager.example.com/v2/enqueue  # PagerDuty's is https://events.pagerduty.com/v2/enqueue
  routing_key: your-key                      # as `natron secret encrypt` prints it
