"""Real parts for tests: machines, servers and the client."""
