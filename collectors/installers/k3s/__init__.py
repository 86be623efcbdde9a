"""Reading a k3s or RKE2 configuration."""
