"""Switches and reloads a daemon under the crowd, and judges the outcome."""

import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import routed_lab, wait_until

from . import verdict
from .crowd import Crowd
from .site import SPARE_PORT, Site
from .verdict import Sample

LOSS_PERCENT = 2
# From uring and back to it, once in each of the six directions.
TOUR = ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring")
TOURS_MIN = 8  # two samples in each quarter
STEP_S = 1.25
RELOADED_KEYS = {"listen.echo", "tls.cert", "filter.deny", "limits.rooms"}


class Soak:
    def __init__(self, site: Site) -> None:
        self.site, self.daemon = site, site.daemon
        self.crowd = Crowd(site)
        self.counts: Counter[str] = Counter()
        self.samples: list[Sample] = []
        self._editions = itertools.count(1)

    def run(self, seconds: float) -> list[str]:
        """Returns the faults."""
        for mode in TOUR:  # DPDK keeps what it takes when it starts
            self.daemon.switch(mode)
        at_rest = self._descriptors_at_rest()
        self.crowd.start()
        start = time.monotonic()
        while time.monotonic() - start < seconds or len(self.samples) < TOURS_MIN:
            self._tour()
            print(f"{time.monotonic() - start:5.0f} s: {self.crowd.ledger.issued} messages, "
                  f"{self.samples[-1].resident_bytes >> 10} KiB, "
                  f"{self.samples[-1].descriptors} descriptors", flush=True)
        self.crowd.stop()
        self.counts.update({**self.daemon.stats(), **self.site.lab.router_counters()})
        return self._judge(at_rest, seconds)

    def _tour(self) -> None:
        """Samples come at its end, so that all are of one mode and one set of listeners."""
        for mode in TOUR:
            self.daemon.switch(mode)
            before = self._arrivals()
            self._reload()
            time.sleep(STEP_S)
            self.counts[f"{'datagrams' if mode == 'uring' else 'frames'} in {mode} mode"] += (
                self._arrivals() - before)
            self.crowd.check()
        self.samples.append(Sample(self.daemon.resident_bytes(), self.daemon.descriptor_count()))

    def _arrivals(self) -> int:
        if self.daemon.mode == "uring":
            return self.site.lab.server.udp_arrivals()
        return self.daemon.stats()["bypass_frames_in"]

    def _reload(self) -> None:
        edition = next(self._editions)
        self.site.configure(edition)
        assert RELOADED_KEYS <= set(applied := self.daemon.ask("reload")["applied"]), applied
        urls = str(self.daemon.status()["listeners"])
        assert (f":{SPARE_PORT}" in urls) == bool(edition % 2), urls

    def _descriptors_at_rest(self) -> int:
        """The fewest of several counts, since one may include yodelctl's connection."""
        wait_until(lambda: self.daemon.connections() == 0, "every session to end", 180)
        counts = []
        for _ in range(10):
            time.sleep(0.1)
            counts.append(self.daemon.descriptor_count())
        return min(counts)

    def _judge(self, descriptors_before: int, seconds: float) -> list[str]:
        faults = (self.crowd.ledger.audit(self.crowd.residents)
                  + verdict.growth_faults(self.samples, seconds)
                  + verdict.missing_evidence(self.counts))
        if (descriptors := self._descriptors_at_rest()) != descriptors_before:
            faults.append(f"{descriptors} descriptors at rest, and {descriptors_before} before")
        if buffered := self.daemon.status()["memory"]["buffers"]["used_bytes"]:
            faults.append(f"{buffered} bytes are still buffered")
        return faults

    def print_figures(self) -> None:
        ledger = self.crowd.ledger
        early, late = verdict.levels(self.samples)
        print(f"{ledger.issued} messages, heard {sum(len(stay.heard) for stay in ledger.stays)} "
              f"times in {len(ledger.stays)} stays")
        print(f"resident: {early.resident_bytes >> 10} KiB after the warm-up, and "
              f"{late.resident_bytes >> 10} KiB at the end")
        print(f"descriptors: {early.descriptors}, and {late.descriptors}")
        print(f"processor: {self.daemon.cpu_seconds():.0f} s in yodeld, "
              f"and {time.process_time():.0f} s here")
        for kind, names in verdict.EVIDENCE.items():
            print(f"{kind}: " + ", ".join(f"{name} {self.counts[name]}" for name in names))


def soak(seconds: float) -> list[str]:
    """Returns the faults. A client that is failed raises at once."""
    with tempfile.TemporaryDirectory() as folder, routed_lab(LOSS_PERCENT, queues=2) as lab:
        site = Site(lab, Path(folder))
        with site.daemon:
            run = Soak(site)
            faults = run.run(seconds)
            run.print_figures()
            return faults
