"""Notes the value of every operation in the user's own code, and where its inputs came from.

    loading      finds the user's files, and has them rewritten as they are compiled
    rewriting    makes each operation report to the tracer, from the user's own frame
    tracer       hears those reports, and follows each `operation` from its operands to its end
    scribe       notes each pass: its `results`, its `links` to earlier ones, its site's description
    looks        reads a value without changing it
    callees      says what was called and who owns it; `excuses` says what varies anyway
    origins      remembers which pass made each value, object and file
    passes       keeps a site's first passes whole, folds the later ones, and writes them down

These modules import functions by name, so that they never call a mock of the script's.
`fingerprint.trace` describes what is stored, and `compare.tracing` compares it.
"""
