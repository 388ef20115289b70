"""A short pass of `make soak`, and proof that its judges can fail."""

import pytest

from soak import verdict
from soak.ledger import Ledger, text_of
from soak.run import soak
from soak.verdict import Sample


@pytest.mark.lengthy
@pytest.mark.root
@pytest.mark.dpdk
@pytest.mark.unsanitized
@pytest.mark.timeout(600)
def test_a_minute_of_the_soak() -> None:
    assert soak(60) == []


def audit(first: str, second: str, visitor: str) -> list[str]:
    """Each digit is a message that was heard. The visitor joined after 0 and 1 were given out."""
    ledger = Ledger()
    stays = [ledger.begin_stay("first"), ledger.begin_stay("second")]
    ledger.acknowledged["ann"] = [ledger.issue(), ledger.issue()]
    stays.append(ledger.begin_stay("visitor"))
    ledger.acknowledged["bob"] = [ledger.issue() for _ in range(3)]
    for stay, heard in zip(stays, (first, second, visitor)):
        for digit in heard:
            stay.hear(text_of(int(digit)))
    return ledger.audit(stays[:2])


def test_the_ledger_takes_any_one_order() -> None:
    assert audit("02134", "02134", "213") == []


@pytest.mark.parametrize(("first", "second", "visitor", "fault"), [
    ("0134", "0134", "3", "each acknowledged message"),
    ("012234", "012234", "2", "just once"),
    ("10234", "10234", "2", "ann were reordered"),
    ("01234", "0123", "2", "second heard 4 of 5"),
    ("01234", "02134", "2", "second had a hole"),
    ("01234", "01234", "24", "visitor had a hole"),
    ("01234", "01234", "34", "visitor missed message 2")])
def test_the_ledger_finds_each_kind_of_fault(first: str, second: str, visitor: str,
                                             fault: str) -> None:
    [found] = audit(first, second, visitor)
    assert fault in found


def test_growth_counts_only_after_the_warm_up() -> None:
    def faults(bytes_each: int, descriptors_each: int, until: int) -> list[str]:
        steps = [min(step, until) for step in range(120)]
        return verdict.growth_faults(
            [Sample(step * bytes_each, step * descriptors_each) for step in steps], 1200)

    assert faults(1 << 20, 1, until=30) == []
    assert "resident_bytes grew" in faults(20_000, 0, until=120)[0]
    assert "descriptors grew" in faults(0, 1, until=120)[0]


def test_a_run_without_a_disturbance_fails() -> None:
    counts = {name: 1 for names in verdict.EVIDENCE.values() for name in names}
    assert verdict.missing_evidence(counts) == []
    assert len(verdict.missing_evidence({**counts, "datagram_repairs": 0})) == 1
