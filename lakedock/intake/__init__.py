"""Requests that change a folder. Each queues its job in the transaction that records it."""

from lakedock.intake.cancelling import cancel_waiting
from lakedock.intake.file_reading import set_file_reading, set_new_file_reading
from lakedock.intake.holds import accept, is_held, set_as_of
from lakedock.intake.lifecycle import archive, delete, reprocess, restore, retry_refused
from lakedock.intake.rebuilds import set_contract, set_reading
from lakedock.intake.upload import check_declared_size, namesake_of, receive
