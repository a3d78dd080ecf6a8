"""Self-contained web pages: the replay of episodes, and the benchmark's report."""
