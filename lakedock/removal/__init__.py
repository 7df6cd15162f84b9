"""Removing a vendor, project or folder, and how long a folder's files must be kept."""

from lakedock.removal.inventory import Inventory, inventory_of
from lakedock.removal.reach import Removable, path_of
from lakedock.removal.removing import remove
from lakedock.removal.retention import set_legal_hold, set_retention
