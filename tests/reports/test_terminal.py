import io
import re

import pytest

from kernelrace.display import seconds
from kernelrace.results import Results, Row
from kernelrace_reports import terminal


def test_speed_ups_reasons_and_users_text():
    def row(variant, **rest):
        return Row(
            id=variant,
            workload="w",
            case="[red]c\x1b[2J",
            variant=variant,
            backend="b",
            threads=1,
            unit="[/x]",
            **rest,
        )

    cells = [
        row("fast", status="verified", median_s=0.00025, rounds=[[0.00025]] * 3, throughput=4000),
        row("[bold]slow", status="verified", median_s=0.5, rounds=[[0.4], [0.5], [0.6]], noisy=True, throughput=2),
        row("wrong", status="mismatch", reason="y[3]: expected 1, got 2"),
    ]
    stream = io.StringIO()
    terminal.write(Results(kernelrace="0", started="", cells=cells), stream)
    text = stream.getvalue()
    assert re.search(r"fast +verified +1 +250 us.* 4,000 +2,000x +±", text)
    assert re.search(r"500 ms +±[\d.]+%!", text)
    assert re.search(r"wrong +mismatch +1 *\n", text)
    assert all(words in text for words in ("[bold]slow", "[red]c", "[/x]", "y[3]: expected 1, got 2"))
    assert "\x1b" not in text


@pytest.mark.parametrize(("value", "text"), [(0.00099996, "1.00 ms"), (123.4, "123 s"), (4.2e-8, "42.0 ns")])
def test_seconds(value, text):
    assert seconds(value) == text
