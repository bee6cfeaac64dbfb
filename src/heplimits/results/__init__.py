"""What all results share: a JSON form, and a display for terminals and notebooks."""
