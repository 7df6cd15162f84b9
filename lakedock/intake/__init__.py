"""Requests that change a folder. Each queues its job in the transaction that records it."""

from lakedock.intake.file_reading import set_file_reading, set_new_file_reading
from lakedock.intake.lifecycle import archive, delete, reprocess, restore
from lakedock.intake.rebuilds import set_contract, set_reading
from lakedock.intake.upload import check_declared_size, receive
