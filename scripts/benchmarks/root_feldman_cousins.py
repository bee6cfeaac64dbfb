"""Time ROOT's ``TFeldmanCousins`` on rows (cl, count, background). Runs under ROOT's Python."""

import json
import sys
import time
from pathlib import Path

_REPEAT_FOR_SECONDS = 1.0


def main(path: str, clock_name: str) -> None:
    import ROOT

    def interval(cl: float, count: float, background: float) -> list[float]:
        calculator = ROOT.TFeldmanCousins(cl)
        upper = calculator.CalculateUpperLimit(count, background)  # finds both ends
        return [calculator.GetLowerLimit(), upper]

    clock = getattr(time, clock_name)
    cells = json.loads(Path(path).read_bytes())
    interval(*cells[0])  # The first call builds the bindings.
    seconds: list[float] = []
    while sum(seconds) < _REPEAT_FOR_SECONDS:
        begin = clock()
        ends = [interval(*cell) for cell in cells]
        seconds.append(clock() - begin)
    print(json.dumps({"ends": ends, "seconds": min(seconds)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
