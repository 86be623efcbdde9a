"""Who made a change: the logs that are read with each snapshot, and the evidence that they and the record give."""
