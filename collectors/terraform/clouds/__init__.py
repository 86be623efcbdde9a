"""Resources as the settings of managed clusters. Each provider's module has MAPPED and `statements`."""
