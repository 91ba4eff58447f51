"""memsync beside its peers. docs/testing.md has the method and the results."""
