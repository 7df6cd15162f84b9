"""Templates of the services' settings, and the defaults for contracts."""
