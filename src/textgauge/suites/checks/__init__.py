"""What makes an output pass."""
