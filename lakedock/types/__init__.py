"""Column types: how each is spelt, which values it holds, and which one a column of text has.

A type's module is the only place that defines its values. Arrow (`match`), Python (`parse`) and
Spark (`spark_jobs.transforms.casting`) all work from its patterns.
"""

from lakedock.types.base import STRING, DataType, Spelling
from lakedock.types.boolean import BOOLEAN
from lakedock.types.date import DATE, DateSpelling
from lakedock.types.decimal import DecimalType
from lakedock.types.double import DOUBLE
from lakedock.types.integer import BIGINT, INT, IntegerType
from lakedock.types.lookup import TYPES, StoredType, type_named
from lakedock.types.number import NumberSpelling, NumberType
from lakedock.types.precedent import Precedent
from lakedock.types.profile import ColumnProfile, DeclaredProfile, FileProfile
from lakedock.types.profiler import Profiler
from lakedock.types.settings import TypeSettings
from lakedock.types.timestamp import TIMESTAMP
