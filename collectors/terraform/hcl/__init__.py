"""Working out what `.tf` files declare, without Terraform. Nothing is run or fetched, and nothing is guessed."""
