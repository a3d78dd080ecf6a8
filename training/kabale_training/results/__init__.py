"""The typed model of results, its statistics, its ranking and its files. It knows no agent."""
