"""The local stack: installs, configures and runs every service from one home directory."""

from lakedock_cli.stack.environment import use_local_settings
