"""Whether a run stayed flat, and whether it was disturbed as it should have been."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

# The heaps touch new pages at each new peak of the load, and those come often for five minutes. A
# run whose warm-up is shorter than that can show only a gross leak.
WARM_UP_S = 300
RESIDENT_GROWTH_MAX, RESIDENT_GROWTH_MAX_WHILE_COLD = 1 << 20, 4 << 20
# About as many as visitors hold at one time. After the run the count must be exact.
DESCRIPTOR_GROWTH_MAX = 10

# Each must have risen. The router counts what it dropped, and the soak what came in each mode.
EVIDENCE = {
    "churn": ("sessions_closed", "closed_error", "closed_idle", "closed_slow", "resumes", "gaps"),
    "loss": ("dropped_to_server", "dropped_to_client", "datagram_repairs"),
    "reloads": ("reloads",),
    "switches": ("switches", "frames in xdp mode", "frames in dpdk mode",
                 "datagrams in uring mode"),
    "protocols": ("echo_datagrams", "datagram_sessions", "resp_commands", "websocket_opened",
                  "http_event_streams", "tls_handshakes", "dtls_handshakes", "batches_crossed"),
}


class Sample(NamedTuple):
    resident_bytes: int
    descriptors: int


def levels(samples: Sequence[Sample]) -> tuple[Sample, Sample]:
    """The medians of the second quarter and of the last. The first quarter is the warm-up."""
    def level(part: Sequence[Sample]) -> Sample:
        return Sample(*(round(median(column)) for column in zip(*part)))

    quarter = len(samples) // 4
    return level(samples[quarter:2 * quarter]), level(samples[-quarter:])


def growth_faults(samples: Sequence[Sample], seconds: float) -> list[str]:
    is_warm = seconds / 4 >= WARM_UP_S
    limits = (RESIDENT_GROWTH_MAX if is_warm else RESIDENT_GROWTH_MAX_WHILE_COLD,
              DESCRIPTOR_GROWTH_MAX)
    return [f"{name} grew from {early} to {late}"
            for name, early, late, limit in zip(Sample._fields, *levels(samples), limits)
            if late - early > limit]


def missing_evidence(counts: Mapping[str, int]) -> list[str]:
    return [f"no proof of {kind}: '{name}' is 0"
            for kind, names in EVIDENCE.items() for name in names if not counts.get(name)]
