"""From a predictions table to events, and figures per person."""
