import threading

import pytest

from opsbook.numerics import pieces


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(pieces, "_threads", lambda: 3)


@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_results_come_in_order(count):
    assert pieces.all_in_parallel(str, range(count)) == list(map(str, range(count)))


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_is_raised_and_ends_the_work(in_caller):
    all_at_work, done, caller = threading.Barrier(3), [], threading.current_thread()

    def work(number):
        if number < 3:
            all_at_work.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise KeyboardInterrupt
        threading.Event().wait(0.001)
        done.append(number)

    with pytest.raises(KeyboardInterrupt):
        pieces.all_in_parallel(work, range(10_000))
    assert len(done) < 5000
