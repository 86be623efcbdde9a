"""Controls as data: their form, the shipped ones, and the frameworks that they support."""
