"""The subcommands of `lakedock`, each loaded only when it is asked for."""
