"""What every HTML page shares: the stylesheet, the template environment, and the words for times and results."""
