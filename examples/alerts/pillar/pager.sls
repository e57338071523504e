pager_url: https://pager.example.com/notify
