"""GKE. `client`, `credentials`, `failures` and `replies` use Google's SDK; the rest parse plain JSON."""
