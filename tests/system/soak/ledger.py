"""What was published and what each member heard, and whether the two agree."""

import itertools
import threading
from array import array
from collections import defaultdict

_PADDING_MAX = 900  # so that a message fits one DTLS datagram


def text_of(number: int) -> str:
    return f"{number} é".ljust(number * 7919 % _PADDING_MAX, chr(ord("a") + number % 26))


class Stay:
    """One member's unbroken hearing. It ends when the member leaves, or is told of a loss."""

    def __init__(self, member: str, owed_from: int) -> None:
        self.member = member
        self.owed_from = owed_from  # this number and all above were given out after it had joined
        self.heard = array("L")

    def hear(self, text: str) -> int:
        number = int(text.partition(" ")[0])
        assert text == text_of(number), f"{self.member} got a damaged message: {text!r}"
        self.heard.append(number)
        return number


class Ledger:
    """Gives each message a number. Any thread may use it until audit()."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.issued = 0
        self.acknowledged: dict[str, list[int]] = defaultdict(list)
        self.stays: list[Stay] = []

    def issue(self) -> int:
        with self._lock:
            self.issued += 1
            return self.issued - 1

    def begin_stay(self, member: str) -> Stay:
        """Call it once the server has confirmed the join."""
        stay = Stay(member, self.issued)
        self.stays.append(stay)
        return stay

    def audit(self, residents: list[Stay]) -> list[str]:
        """The discrepancies. `residents` were there from the first message to the last."""
        order = residents[0].heard
        if sorted(order) != sorted(itertools.chain(*self.acknowledged.values())):
            return [f"{residents[0].member} did not hear each acknowledged message just once"]
        place = {number: index for index, number in enumerate(order)}
        highest_before: list[int] = list(itertools.accumulate(order, max, initial=-1))
        faults = [f"the messages of {publisher} were reordered"
                  for publisher, numbers in self.acknowledged.items()
                  if numbers != sorted(numbers, key=place.__getitem__)]
        faults += [f"{stay.member} heard {len(stay.heard)} of {len(order)} messages"
                   for stay in residents if len(stay.heard) != len(order)]
        for stay in filter(lambda stay: stay.heard, self.stays):
            start = place.get(stay.heard[0], 0)
            if stay.heard != order[start:start + len(stay.heard)]:
                faults.append(f"{stay.member} had a hole, a repeat or another order, "
                              f"after message {stay.heard[0]}")
            elif highest_before[start] >= stay.owed_from:
                faults.append(f"{stay.member} missed message {highest_before[start]}, "
                              "which was sent after it had joined")
        return faults
