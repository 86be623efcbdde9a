"""Who could do what in one recorded state: RBAC, EKS's access entries and aws-auth, and what the record cannot tell."""
