"""What memsync asks of the operating system: durable files, locks and git."""
