"""The `plan` command: how many cases the gates need, from a pilot or from expected figures."""
