"""Reading a kOps spec."""
