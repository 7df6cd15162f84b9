"""The registry's tables. Their migrations are in `migrations`."""

from registry_schema.base import Base
from registry_schema.changes import FileChanges
from registry_schema.deliveries import DeliveryPeriod, DeliveryRecord, Expectation
from registry_schema.erasures import Erasure, ErasureFinding
from registry_schema.events import EarlierColumns, Event, EventType
from registry_schema.files import File, FileEvent, PendingUpload, Stage, Status
from registry_schema.folders import ContractVersion, Folder, PiiKey, Project, Vendor
from registry_schema.jobs import Job, JobKind, JobState, SharedValue
from registry_schema.notifications import InvitationEmail, Notification, Recipient
from registry_schema.people import AuditEntry, Grant, Role, Token, User
from registry_schema.queries import RunningQuery
from registry_schema.removals import Removal
from registry_schema.sign_ins import BrowserSession, FormSubmission, Invitation, PasswordAttempt
from registry_schema.sources import ObjectState, Source, SourceObject
from registry_schema.ssh_keys import SshKey
from registry_schema.views import Repeats, View, ViewShare
from registry_schema.webhooks import Webhook, WebhookAttempt, WebhookDelivery
