"""What a user knows before teaching."""
