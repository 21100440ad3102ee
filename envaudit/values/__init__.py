"""Reads any value, summarises it, and measures the distance between two summaries.

    adapters      a value of any library -> parts
    public        parts of envaudit's own probes -> summaries that show them
    private       parts of the user's own data -> summaries that hide them
    distance      two summaries' numbers -> how far apart the values are

This package also runs inside the audited interpreter, so it needs only Python 3.7.
"""
