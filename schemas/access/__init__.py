"""What a question about access needs and no cluster records: Kubernetes' own resources, and AWS's access policies."""
