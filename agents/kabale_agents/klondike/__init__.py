"""What the agents know about Klondike."""
