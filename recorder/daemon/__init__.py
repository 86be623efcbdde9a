"""Running unattended: the schedule, the runs, and what tells systemd and Prometheus how they go."""
