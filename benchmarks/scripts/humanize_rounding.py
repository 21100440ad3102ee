"""Write the summary of last night's backups."""

from datetime import timedelta

import humanize

BACKUPS = [("mail", 48_200, 3_400_000_000, 10_300), ("wiki", 1_950, 82_000_000, 1_010)]


def summary(name, files, size, seconds):
    count = humanize.intcomma(files)
    volume = humanize.naturalsize(size)
    took = humanize.naturaldelta(timedelta(seconds=seconds))  # <- changes
    return f"{name}: {count} files, {volume}, {took}"


lines = [summary(*backup) for backup in BACKUPS]
print("\n".join(lines))
