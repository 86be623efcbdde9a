"""Evidence for an auditor: the report, the signed bundle that holds it, and checkpoints of the chains."""
