"""Deciding how one column is read: its type, its spelling, and what its sender is told."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lakedock.notices import Notice, RowList
from lakedock.types import wording
from lakedock.types.base import STRING, DataType, Spelling
from lakedock.types.choice import Choice, Chooser
from lakedock.types.date import DATE, ISO, PADDED_ISO, DateType
from lakedock.types.double import DOUBLE
from lakedock.types.evidence import Trait
from lakedock.types.integer import BIGINT
from lakedock.types.number import PERCENT, PLAIN, NumberSpelling
from lakedock.types.precedent import Precedent
from lakedock.types.profile import DeclaredProfile
from lakedock.types.scan import ColumnScan

_STRAY_SHARE = 0.1  # Up to this share of misfits, "nearly all" values fit.
_FEWEST_FOR_ONE_STRAY = 4
_PLAINEST = (PLAIN, ISO, PADDED_ISO, Spelling())
_WORDS_FOR_CODES = {"item", "section", "clause", "code", "version", "ref", "no", "nr", "id", "wbs"}


@dataclass
class Decision:
    fields: dict[str, Any] = field(default_factory=dict)  # Some fields of a ColumnProfile.
    declared: DeclaredProfile | None = None
    notices: list[Notice] = field(default_factory=list)
    failure: Notice | None = None  # Why the file cannot be loaded.


@dataclass
class ScannedColumn:
    name: str
    scan: ColumnScan
    precedent: Precedent
    is_stored: bool  # The file stores numbers or dates in it, and not a spelling of them.
    has_formulas: bool

    def best_inferred(self) -> list[Spelling]:
        """The spellings that fit every value or, if the folder holds a type, the most values."""
        if not self.scan.count:
            return []
        if held := self._held:
            misfits = {s: self._misfits(s, held).count for s in self._spellings(held)}
            fewest = min(misfits.values())
            return [each for each, count in misfits.items() if count == fewest]
        if self.has_formulas:
            return []
        for type in (DATE, DOUBLE):
            if fitting := [s for s in self._spellings(type) if not self._misfits(s, type).count]:
                # Inference drops nothing that was written, not even the time of midnight.
                fit = self.scan.inferred[type][fitting[0]]
                return (
                    [] if type == DATE and fit.bare < fit.spelt and not self.is_stored else fitting
                )
        return []

    def best_declared(self) -> list[Spelling]:
        """The spellings that the most values have. A stray value costs only its row."""
        spelt = {s: fit.spelt for s, fit in self.scan.declared_fits.items() if self._allows(s)}
        most = max(spelt.values(), default=0)
        return [each for each, count in spelt.items() if count == most and most]

    def infer(self, chooser: Chooser) -> Decision:
        if not self.scan.count:
            return Decision()
        best, held = self.best_inferred(), self._held
        if not best:
            return self._as_text()
        choice = chooser.choose(best, self.scan, self.precedent)
        type = (
            DATE if choice.spelling in self.scan.inferred[DATE] else self._number(choice.spelling)
        )
        strays = self.scan.inferred[type][choice.spelling].misfits
        if strays.count == self.scan.count:
            choice = Choice(best[0])  # No value fits, so there is nothing to choose.
        if type == DATE and self._needs_first_year(strays):
            choice = Choice(best[0], "first_year")
        if choice.needs and not held:
            return self._undecided(choice)
        if strays.count and not held:
            return self._as_text()
        if type != DATE and not held and (notice := self._code_notice()):
            return Decision({"type": STRING}, notices=[notice])

        decision = self._decided(choice, held or type, strays)
        decision.fields = {"type": type, "spelling": choice.spelling, "strays": strays.count}
        if type != DATE:
            inexact = self.scan.inferred[DOUBLE][choice.spelling].misfits
            decision.fields["fits_double"] = inexact.count <= strays.count
            spelt = self.scan.inferred[type][choice.spelling].spelt
            decision.fields["strays_are_numbers"] = strays.count > self.scan.count - spelt
            decision.fields["first_misfit"] = self._first_misfits(choice.spelling)
        if type == BIGINT and not strays.count:
            self._suggest_type(decision)
        return decision

    def declare(self, chooser: Chooser, declared: DataType, *, by_contract: bool) -> Decision:
        """A contract has its own policy for misfits, so for one only the spelling is decided."""
        best = self.best_declared()
        plainest = next(iter(self.scan.declared_fits))
        choice = chooser.choose(best, self.scan, self.precedent) if best else Choice(plainest)
        fit = self.scan.declared_fits[choice.spelling]
        if isinstance(declared, DateType) and self._needs_first_year(fit.misfits):
            choice = Choice(plainest, "first_year")
        decision = self._decided(choice, declared, RowList() if by_contract else fit.misfits)
        decision.declared = DeclaredProfile(
            spelling=choice.spelling,
            by_contract=by_contract,
            all_fit=not fit.misfits.count,
            none_fit=fit.misfits.count == self.scan.count,
            outgrown_at=fit.outgrown_at,
            fits_double=fit.fits_double,
        )
        return decision

    @cached_property
    def _held(self) -> DataType | None:
        held = self.precedent.held
        if held is None or (held != DATE and Trait.LEADING_ZERO in self.scan.evidence.traits):
            return None
        # New settings, such as another sheet, can undo a type that only this file gave.
        fits = self.scan.inferred[DATE if held == DATE else DOUBLE].values()
        is_lost = max(fit.spelt for fit in fits) * 2 < self.scan.count
        return None if is_lost and self.precedent.held_by_own else held

    def _needs_first_year(self, strays: RowList) -> bool:
        return strays.count * 2 > self.scan.count and self.scan.lookalikes.needs_first_year

    def _spellings(self, type: DataType) -> list[Spelling]:
        return [each for each in self.scan.inferred[type] if self._allows(each)]

    def _allows(self, spelling: Spelling) -> bool:
        if not isinstance(spelling, NumberSpelling):
            return True
        is_respelt = self.is_stored and "." in spelling.group_marks
        is_numbers = bool(self.scan.declared or self._held)
        is_supported = self.scan.evidence.supports(spelling, is_numbers, self.precedent.has_amounts)
        return is_supported and not is_respelt

    def _misfits(self, spelling: Spelling, type: DataType) -> RowList:
        return self.scan.inferred[DATE if type == DATE else self._number(spelling)][
            spelling
        ].misfits

    def _number(self, spelling: Spelling) -> DataType:
        """The type of the column if it is numbers. It is a double only with a fraction."""
        bigint, double = (self.scan.inferred[each][spelling] for each in (BIGINT, DOUBLE))
        evidence, held = self.scan.evidence, self._held
        has_ruined_ids = evidence.ruined_ids and evidence.only_ids
        if held == BIGINT and (has_ruined_ids or not self.precedent.fits_double):
            return BIGINT
        if held == DOUBLE and double.misfits.count > bigint.misfits.count:
            return DOUBLE  # A long whole number must not change as the folder's double.
        return DOUBLE if double.bare < double.spelt else BIGINT

    def _decided(self, choice: Choice, type: DataType, strays: RowList) -> Decision:
        """The notices of a column that must be of this type."""
        if choice.needs:
            return Decision(failure=wording.cannot_load(self.name, choice))
        if strays.count * 2 > self.scan.count:
            return Decision(failure=wording.other_type(self.name, type, strays, self.scan.count))
        is_rejecting = strays.count and not self.precedent.is_text
        notices = [wording.strays_rejected(self.name, type, strays)] if is_rejecting else []
        if choice.follows_folder:
            notices.append(wording.follows_folder(self.name, choice.spelling))
        elif choice.spelling not in _PLAINEST and not self.precedent.is_text:
            notices.append(wording.read_as(self.name, choice.spelling))
        return Decision(notices=notices)

    def _undecided(self, choice: Choice) -> Decision:
        is_dates = choice.needs == "date_order" and not self.precedent.is_text
        if choice.contradicts and is_dates:
            return Decision({"type": STRING}, failure=wording.cannot_load(self.name, choice))
        fields = {"type": STRING, "needs_setting": None if choice.contradicts else choice.needs}
        return Decision(fields, notices=[wording.stays_text(self.name, choice)])

    def _code_notice(self) -> Notice | None:
        """Why the column is text, although every value could be a number."""
        evidence = self.scan.evidence
        if self.is_stored:
            return None
        if evidence.ruined_ids and evidence.only_ids:
            return wording.ruined_ids(self.name)
        if evidence.has_outline_numbers(self.name.rpartition("_")[2] in _WORDS_FOR_CODES):
            return wording.outline_numbers(self.name)
        return None

    def _as_text(self) -> Decision:
        scan = self.scan
        decision = Decision({"type": STRING, "first_misfit": self._first_misfits(PLAIN)})
        currencies = [unit for unit in scan.evidence.units if unit != PERCENT]
        if scan.lookalikes.needs_first_year:
            return self._undecided(Choice(PLAIN, "first_year"))
        if len(currencies) > 1 and scan.evidence.figures * 2 > scan.count:
            decision.notices.append(wording.currencies(self.name, currencies))
        elif not self._suggest_type(decision) and not (self.has_formulas or scan.is_text):
            decision.notices += self._stray_notices()
        return decision

    def _suggest_type(self, decision: Decision) -> bool:
        if type := self.scan.lookalikes.type:
            decision.fields["looks_like"] = type
            decision.notices.append(wording.looks_like(self.name, type))
        return type is not None

    def _stray_notices(self) -> list[Notice]:
        readings = [(t, self._misfits(s, t)) for t in (DOUBLE, DATE) for s in self._spellings(t)]
        type, strays = min(readings, key=lambda reading: reading[1].count)
        allowed = max(self.scan.count * _STRAY_SHARE, self.scan.count >= _FEWEST_FOR_ONE_STRAY)
        # Digits of one length, several with a leading zero, are postal codes or the like.
        are_codes = len(self.scan.evidence.digit_lengths or ()) == 1 and strays.count > 1
        if are_codes or not 0 < strays.count <= allowed or self.precedent.held:
            return []
        return [wording.strays_kept(self.name, type, strays)]

    def _first_misfits(self, spelling: Spelling) -> dict[str, int]:
        rows = {type: self.scan.inferred[type][spelling].misfits.first for type in (BIGINT, DOUBLE)}
        return {type: first[0] for type, first in rows.items() if first}
