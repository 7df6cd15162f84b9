"""The ways in besides a folder's upload. Each ends in `intake`."""

from lakedock.inbox.deliveries import receive
