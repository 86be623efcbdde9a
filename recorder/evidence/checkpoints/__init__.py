"""Signed notes of where each chain had got to, which are kept off the host."""
