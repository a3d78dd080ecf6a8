"""What the agents know about Kabale."""
