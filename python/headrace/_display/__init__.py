"""Shows plans, reports and traces as text, HTML and pictures."""
