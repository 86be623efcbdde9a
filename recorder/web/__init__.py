"""The read-only web view: pages and their JSON, on the query code of the commands. Only `serve` imports it."""
