"""Reading a Kubespray inventory: its hosts and groups, `group_vars` and `host_vars`."""
