import statistics
import subprocess
import time


def run(*command, statuses=(0,)):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode in statuses, done.stderr
    return done


def seconds(command):
    start = time.perf_counter()
    run(*command, statuses=(0, 1) if "diff" in command else (0,))
    return time.perf_counter() - start


def race(ours, peer, rounds=5):
    """Medians of alternating runs, after one of each to fill the caches."""
    times = [(seconds(ours), seconds(peer)) for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]
