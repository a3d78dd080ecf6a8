"""The person at the keyboard: both games in the terminal."""
