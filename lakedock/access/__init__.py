"""Who someone is, what they may do, and the record of what they did."""

from lakedock.access import audit
from lakedock.access.actor import Actor
from lakedock.access.lookup import file_for, folder_for, project_for, user_for, vendor_for
from lakedock.access.policy import Action, may, readable_tables, require
from lakedock.access.tokens import authenticate_token, issue_token
from lakedock.access.users import create_user, find_user, first_admin, reload_actor
